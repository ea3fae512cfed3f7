// The OpenMP and OpenACC APIs on the device.
//
// Routines that depend on the current team are macros for the `rex_team` in scope, which rex
// declares in each kernel, parallel region and procedure that needs one.

#pragma once

#include "rex_atomic.cuh"
#include "rex_team_room.cuh"

namespace rex {

REX_INLINE bool is_active(const Team &team) { return team.active_level != 0 && team.active_count > 1; }

REX_INLINE int ancestor_thread_num(const Team &team, int level) {
    if (level < 0 || level > team.level) return -1;
    return level == team.active_level ? team.active_number : 0;
}

REX_INLINE int team_size(const Team &team, int level) {
    if (level < 0 || level > team.level) return -1;
    return level == team.active_level ? team.active_count : 1;
}

// Inside a parallel region the request has no effect, as a nested region has one thread.
REX_INLINE void set_num_threads(const Team &team, int count) {
    if (team.level == 0) state::requested_threads() = count;
}

REX_INLINE int max_threads(const Team &team) {
    return team.level == 0 ? state::requested_threads() : block_size();
}

REX_INLINE int &device_number() {
    __shared__ int number;
    return number;
}

// Starts a kernel that may call omp_get_device_num().
REX_INLINE void publish_device_number(long number) {
    if (thread_in_block() == 0) device_number() = int(number);
    __syncthreads();
}

} // namespace rex

#define omp_get_thread_num() (rex_team.number())
#define omp_get_num_threads() (rex_team.count())
#define omp_get_max_threads() rex::max_threads(rex_team)
#define omp_set_num_threads(count) rex::set_num_threads(rex_team, count)
#define omp_in_parallel() int(rex::is_active(rex_team))
#define omp_get_level() (rex_team.level)
#define omp_get_active_level() int(rex::is_active(rex_team))
#define omp_get_ancestor_thread_num(level) rex::ancestor_thread_num(rex_team, level)
#define omp_get_team_size(level) rex::team_size(rex_team, level)

REX_INLINE int omp_get_team_num() { return rex::block_in_grid(); }
REX_INLINE int omp_get_num_teams() { return rex::grid_size(); }
REX_INLINE int omp_get_thread_limit() { return rex::block_size(); }
REX_INLINE int omp_get_num_procs() { return rex::block_size(); }
REX_INLINE int omp_get_device_num() { return rex::device_number(); }
REX_INLINE int omp_is_initial_device() { return 0; }

enum acc_device_t {
    acc_device_none = 0,
    acc_device_default = 1,
    acc_device_host = 2,
    acc_device_not_host = 3,
    acc_device_nvidia = 4,
    acc_device_radeon = 5,
    acc_device_current = 10,
};

REX_INLINE int acc_on_device(int type) {
    return type != acc_device_none && type != acc_device_host && type != acc_device_radeon;
}

// The device cannot adjust the size of a team, nest active regions, cancel, bind or prioritise.
REX_INLINE int omp_get_dynamic() { return 0; }
REX_INLINE void omp_set_dynamic(int) {}
REX_INLINE int omp_get_nested() { return 0; }
REX_INLINE int omp_get_cancellation() { return 0; }
REX_INLINE int omp_get_proc_bind() { return 0; }
REX_INLINE int omp_get_max_active_levels() { return 1; }
REX_INLINE int omp_get_supported_active_levels() { return 1; }
REX_INLINE int omp_get_max_task_priority() { return 0; }

// A lock is the first four bytes of the host's type, whichever that is.
template <class Lock> REX_INLINE void omp_init_lock(Lock *lock) { *(int *)lock = 0; }
template <class Lock> REX_INLINE void omp_destroy_lock(Lock *) {}
template <class Lock> REX_INLINE void omp_set_lock(Lock *lock) { rex::lock(*(int *)lock); }
template <class Lock> REX_INLINE void omp_unset_lock(Lock *lock) { rex::unlock(*(int *)lock); }
template <class Lock> REX_INLINE int omp_test_lock(Lock *lock) { return rex::try_lock(*(int *)lock); }

// The numbers are those of GCC and LLVM alike.
enum omp_allocator_handle_t : unsigned long {
    omp_null_allocator,
    omp_default_mem_alloc,
    omp_large_cap_mem_alloc,
    omp_const_mem_alloc,
    omp_high_bw_mem_alloc,
    omp_low_lat_mem_alloc,
    omp_cgroup_mem_alloc,
    omp_pteam_mem_alloc,
    omp_thread_mem_alloc,
};

// Memory that only one team can reach comes from its room if that has any, and all other from the
// heap. The address of the whole piece is kept just before the aligned memory.
REX_INLINE void *omp_aligned_alloc(size_t alignment, size_t bytes, unsigned long allocator = 0) {
    if (alignment < 16) alignment = 16;
    if (!bytes) return nullptr;
    const bool is_for_team = allocator == omp_pteam_mem_alloc || allocator == omp_cgroup_mem_alloc;
    char *block = static_cast<char *>(is_for_team ? rex::TeamRoom::take(bytes + alignment) : nullptr);
    if (!block) block = static_cast<char *>(malloc(bytes + alignment));
    if (!block) return nullptr;
    char *memory = block + alignment - (unsigned long)block % alignment;
    reinterpret_cast<char **>(memory)[-1] = block;
    return memory;
}

REX_INLINE void *omp_aligned_calloc(size_t alignment, size_t count, size_t size, unsigned long allocator = 0) {
    void *memory = omp_aligned_alloc(alignment, count * size, allocator);
    return memory ? memset(memory, 0, count * size) : nullptr;
}

REX_INLINE void *omp_alloc(size_t bytes, unsigned long allocator = 0) { return omp_aligned_alloc(1, bytes, allocator); }

REX_INLINE void *omp_calloc(size_t count, size_t size, unsigned long allocator = 0) {
    return omp_aligned_calloc(1, count, size, allocator);
}

REX_INLINE void omp_free(void *memory, unsigned long = 0) {
    if (memory) rex::TeamRoom::release(static_cast<char **>(memory)[-1]);
}
