// Makes g++'s calls to its sanitizer into checks that run in line. The assembler does it: a macro
// with an instruction's name takes that instruction's place.
#pragma once

// `State` in src/kernel/state.rs. In a library of several files, all use the first one's.
// The number is this file's version, by which the simulator refuses another's builds.
asm(R"(
.macro rex_field name, bytes
    .weak \name
    .hidden \name
\name: .skip \bytes
.endm
.pushsection .bss
.balign 64
.weak __rex_sim_state_2
.hidden __rex_sim_state_2
.size __rex_sim_state_2, 64
__rex_sim_state_2:
rex_field __rex_sim_thread_index, 16
rex_field __rex_sim_block_index, 16
rex_field __rex_sim_block_size, 16
rex_field __rex_sim_grid_size, 16
rex_field __rex_sim_follows_calls, 8
.popsection
)");

// Each access has a `Check`, as in src/kernel/check.rs: the first address that it may use without
// asking, and how many aligned ones there are. Rotating makes a misaligned offset a huge one.
asm(R"(
.macro rex_ask jump, hook, check, shift
    {disp32} \jump .Lrex_ask\@
.Lrex_resume\@:
    .subsection 1
.Lrex_ask\@:
    .ifnb \check
    leaq \check(%rip), %rsi
    rolq $\shift, %rdi
    addq (%rsi), %rdi
    .endif
    leaq .Lrex_resume\@(%rip), %rdx
    movq %rbp, %rcx
    callq *\hook@GOTPCREL(%rip)
    {disp32} jmp .Lrex_resume\@
    .subsection 0
    .set .Lrex_is_call, 0
.endm

.macro rex_check hook, shift
    .local .Lrex_check\@
    .comm .Lrex_check\@, 128, 128
    subq .Lrex_check\@(%rip), %rdi
    rorq $\shift, %rdi
    cmpq .Lrex_check\@+8(%rip), %rdi
    rex_ask jae, \hook, .Lrex_check\@, \shift
.endm

.macro rex_follow hook
    cmpb $0, __rex_sim_follows_calls(%rip)
    rex_ask jne, \hook
.endm

.macro rex_case target, name, replacement:vararg
    .ifc \target,\name@PLT
    \replacement
    .endif
.endm

.macro call target, operands:vararg
    .set .Lrex_is_call, 1
    .ifb \operands
    rex_case \target, __tsan_read1, rex_check __rex_sim_read1, 0
    rex_case \target, __tsan_read2, rex_check __rex_sim_read2, 1
    rex_case \target, __tsan_read4, rex_check __rex_sim_read4, 2
    rex_case \target, __tsan_read8, rex_check __rex_sim_read8, 3
    rex_case \target, __tsan_read16, rex_check __rex_sim_read16, 3
    rex_case \target, __tsan_write1, rex_check __rex_sim_write1, 0
    rex_case \target, __tsan_write2, rex_check __rex_sim_write2, 1
    rex_case \target, __tsan_write4, rex_check __rex_sim_write4, 2
    rex_case \target, __tsan_write8, rex_check __rex_sim_write8, 3
    rex_case \target, __tsan_write16, rex_check __rex_sim_write16, 3
    rex_case \target, __tsan_vptr_update, rex_check __rex_sim_write8, 3
    rex_case \target, __rex_sim_load_read_only4, rex_check __rex_sim_read_only4, 2
    rex_case \target, __rex_sim_load_read_only8, rex_check __rex_sim_read_only8, 3
    rex_case \target, __tsan_func_entry, rex_follow __rex_sim_enter_function
    rex_case \target, __tsan_func_exit, rex_follow __rex_sim_leave_function
    .if .Lrex_is_call
    callq \target
    .endif
    .else
    callq \target,\operands
    .endif
.endm
)");

// A profile sends each jump through a probe, as in src/profile/probes.rs. So jumps are long enough
// to reach one, and each has room set aside for it, beside the room that aligns them all to pages.
asm(R"(
.pushsection rex_probes, "aw", @nobits
.skip 8192
.popsection
.irp jump, jmp,ja,jae,jb,jbe,jc,je,jg,jge,jl,jle,jna,jnb,jnc,jne,jno,jnp,jns,jo,jp,js
.macro \jump target:vararg
    {disp32} \jump \target
    .pushsection rex_probes
    .skip 88
    .popsection
.endm
.endr
)");
