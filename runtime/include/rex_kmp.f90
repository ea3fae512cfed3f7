! The runtime's interface for Fortran host code. rex_kmp.h describes the calls.
!
! Integers and logicals of any kind are accepted. Variables are `target` dummies, because the
! runtime keeps their addresses, and an optimiser would otherwise assume that it does not.

! Host code renames these, so the user's own `size` or `kind` stays in reach.
module rex_kmp_intrinsics
  implicit none
  intrinsic :: achar, allocated, associated, kind, lbound, merge, pack, present, reshape, &
    shape, size, storage_size, ubound
end module

module rex_kmp
  use, intrinsic :: iso_c_binding, only: c_bool, c_char, c_int, c_int8_t, c_int64_t, c_ptr, &
                                         rex_c_f_pointer => c_f_pointer, rex_c_ptr => c_ptr, &
                                         rex_c_null_ptr => c_null_ptr
  implicit none
  private :: c_bool, c_char, c_int, c_int8_t, c_int64_t, c_ptr, rex_f_stride

  integer(c_int), parameter :: rex_in = 0, rex_inout = 1, rex_mutexinoutset = 2, &
    rex_inoutset = 3, rex_all_memory = 4, rex_gfortran_depobj = 5, rex_flang_depobj = 6
  integer(c_int), parameter :: rex_alloc = 0, rex_to = 1, rex_from = 2, rex_tofrom = 3, &
    rex_delete = 4, rex_always = 8, rex_close = 16, rex_present = 32, rex_implicit = 64, &
    rex_member = 128, rex_unwritten = 256, rex_pointers = 512, rex_private = 1024, &
    rex_copied = 2048, rex_if_reached = 4096, rex_back_if_reached = 8192, &
    rex_back_if_writable = 16384, rex_alone_if_reached = 32768
  ! A component's kind is added to the layout of its descriptor.
  integer(c_int), parameter :: rex_embedded = 0, rex_allocatable = 1, rex_pointer = 2, &
    rex_target = 3, rex_kept = 5, rex_again = 6, rex_gfortran = 0, rex_flang = 16
  integer(c_int), parameter :: rex_value = 0, rex_current_value = 1, rex_address = 2, &
    rex_mapped = 3, rex_mapped_pointer = 4, rex_present_copy = 5, rex_copy = 6, &
    rex_partial = 7, rex_scratch = 8, rex_device_number = 9, &
    rex_origin_x = 10, rex_origin_y = 11, rex_origin_z = 12, rex_room = 13
  ! Added to a way, for an array that the first kernel of a pair assumes to be compact.
  integer(c_int), parameter :: rex_compact = 256
  integer(c_int), parameter :: rex_x = 0, rex_y = 1, rex_z = 2

  abstract interface
    function rex_kernel() bind(c)
      import
      type(c_ptr) :: rex_kernel
    end function
  end interface

  interface
    subroutine rex_offload_init() bind(c)
    end subroutine
    subroutine rex_offload_fini() bind(c)
    end subroutine

    ! Opening a construct

    subroutine rex_begin(file, procedure, line) bind(c, name='rex_f_begin')
      import
      character(kind=c_char, len=*), intent(in) :: file, procedure
      type(*), dimension(..), intent(in) :: line
    end subroutine
    subroutine rex_device(number) bind(c, name='rex_f_device')
      type(*), dimension(..), intent(in) :: number
    end subroutine
    subroutine rex_nowait() bind(c)
    end subroutine
    subroutine rex_depend(kind, item) bind(c, name='rex_f_depend')
      import
      integer(c_int), value :: kind
      type(*), dimension(..), target, optional :: item
    end subroutine
    function rex_offload(condition) bind(c, name='rex_f_offload')
      import
      type(*), dimension(..), intent(in), optional :: condition
      logical(c_bool) :: rex_offload
    end function
    ! Stops the program unless the condition holds.
    subroutine rex_require(condition, message) bind(c, name='rex_f_require')
      import
      type(*), dimension(..), intent(in) :: condition
      character(kind=c_char, len=*), intent(in) :: message
    end subroutine

    ! List items

    subroutine rex_map(name, map_type, item, whole) bind(c, name='rex_f_map')
      import
      character(kind=c_char, len=*), intent(in) :: name
      integer(c_int), value :: map_type
      type(*), dimension(..), target :: item
      type(*), dimension(..), target, optional :: whole
    end subroutine
    subroutine rex_repeat(count, stride) bind(c, name='rex_f_repeat')
      type(*), dimension(..), intent(in) :: count, stride
    end subroutine
    ! Attaches the descriptor at this offset in its owner to the last item.
    subroutine rex_attach(owner, offset, bytes) bind(c, name='rex_f_attach')
      type(*), dimension(..), target :: owner
      type(*), dimension(..), intent(in) :: offset, bytes
    end subroutine
    ! Gives a device variable the descriptor of this one, attached to the last item.
    subroutine rex_attach_global(name, layout, variable, lower) bind(c, name='rex_f_attach_global')
      import
      character(kind=c_char, len=*), intent(in) :: name
      integer(c_int), value :: layout
      type(*), dimension(..), target :: variable
      type(*), dimension(..), intent(in), optional :: lower
    end subroutine
    subroutine rex_component(kind, level, offset, bytes, rank, element) &
        bind(c, name='rex_f_component')
      import
      integer(c_int), value :: kind
      type(*), dimension(..), intent(in) :: level, offset, bytes, rank, element
    end subroutine
    subroutine rex_writes_unlisted() bind(c)
    end subroutine

    ! Kernel parameters

    subroutine rex_pass(way, variable) bind(c, name='rex_f_pass')
      import
      integer(c_int), value :: way
      type(*), dimension(..), target, optional :: variable
    end subroutine
    subroutine rex_pass_integer(value) bind(c, name='rex_f_pass_integer')
      type(*), dimension(..), intent(in) :: value
    end subroutine
    subroutine rex_pass_extent(array, dimension) bind(c, name='rex_f_pass_extent')
      type(*), dimension(..), target :: array
      type(*), dimension(..), intent(in) :: dimension
    end subroutine
    subroutine rex_pass_stride(array, dimension) bind(c, name='rex_f_pass_stride')
      type(*), dimension(..), target :: array
      type(*), dimension(..), intent(in) :: dimension
    end subroutine
    subroutine rex_pass_length(text) bind(c, name='rex_f_pass_length')
      type(*), dimension(..), target :: text
    end subroutine
    ! Zeros, for the slots of a variable that is absent or unallocated.
    subroutine rex_pass_nothing(slots) bind(c, name='rex_f_pass_nothing')
      type(*), dimension(..), intent(in) :: slots
    end subroutine

    ! Launch geometry

    subroutine rex_teams(teams) bind(c, name='rex_f_teams')
      type(*), dimension(..), intent(in) :: teams
    end subroutine
    subroutine rex_threads(threads) bind(c, name='rex_f_threads')
      type(*), dimension(..), intent(in) :: threads
    end subroutine
    subroutine rex_thread_limit(limit) bind(c, name='rex_f_thread_limit')
      type(*), dimension(..), intent(in) :: limit
    end subroutine
    subroutine rex_loop(axis, first, last, step) bind(c, name='rex_f_loop')
      import
      integer(c_int), value :: axis
      type(*), dimension(..), intent(in) :: first, last, step
    end subroutine

    ! Ending a construct

    subroutine rex_launch(kernel) bind(c)
      import
      type(c_ptr), value :: kernel
    end subroutine
    subroutine rex_fallback() bind(c)
    end subroutine
    subroutine rex_enter_data() bind(c)
    end subroutine
    subroutine rex_exit_data() bind(c)
    end subroutine
    subroutine rex_update() bind(c)
    end subroutine
    subroutine rex_data_begin() bind(c)
    end subroutine
    subroutine rex_data_end() bind(c)
    end subroutine

    function rex_device_address(variable, section) bind(c, name='rex_f_device_address')
      import
      type(*), dimension(..), target :: variable
      type(*), dimension(..), target, optional :: section
      type(c_ptr) :: rex_device_address
    end function
    function rex_device_pointer(pointer) bind(c, name='rex_f_device_pointer')
      import
      type(c_ptr), value :: pointer
      type(c_ptr) :: rex_device_pointer
    end function
    subroutine rex_global(name, variable) bind(c, name='rex_f_global')
      import
      character(kind=c_char, len=*), intent(in) :: name
      type(*), dimension(..), target :: variable
    end subroutine

    function rex_f_address(variable) bind(c)
      import
      type(*), dimension(..), target :: variable
      type(c_ptr) :: rex_f_address
    end function
    function rex_f_stride(array, dimension, layout)
      import
      class(*), dimension(..), target :: array
      integer(c_int), intent(in) :: dimension, layout
      integer(c_int64_t) :: rex_f_stride
    end function

    ! Device code that the host runs

    subroutine rex_league(teams, condition, thread_limit, repeats) bind(c, name='rex_f_league')
      type(*), dimension(..), intent(in) :: teams, condition, thread_limit, repeats
    end subroutine
    logical(c_bool) function rex_next_team() bind(c)
      import
    end function
    logical(c_bool) function rex_is_first_team() bind(c)
      import
    end function
    subroutine rex_deal(chunk) bind(c, name='rex_f_deal')
      type(*), dimension(..), intent(in) :: chunk
    end subroutine
    logical(c_bool) function rex_takes_pass() bind(c)
      import
    end function
    integer(c_int) function rex_within_limit(count) bind(c, name='rex_f_within_limit')
      import
      type(*), dimension(..), intent(in) :: count
    end function
    logical(c_bool) function rex_is_thread(number) bind(c, name='rex_f_is_thread')
      import
      type(*), dimension(..), intent(in) :: number
    end function
    integer(c_int) function rex_team_size() bind(c)
      import
    end function
  end interface

  integer(c_int) :: rex_thread

contains

  ! Gives a variable the default values of its type.
  impure elemental subroutine rex_reset(variable)
    class(*), intent(out) :: variable
  end subroutine

  ! The same for some of its bytes, which leaves its allocatable components as they are.
  impure elemental subroutine rex_reset_bytes(variable, first, last)
    class(*), intent(inout), target :: variable
    integer(c_int64_t), intent(in) :: first, last
    integer(c_int8_t), allocatable :: fresh(:)
    integer(c_int8_t), pointer :: bytes(:)
    call rex_mold(fresh, variable)
    bytes => rex_element(variable)
    bytes(first:last) = fresh(first:last)
  end subroutine

  ! A call that does not compile means that a file has other kinds than it was translated with.
  subroutine rex_check(kinds_are_as_translated)
    character(kind=1), intent(in) :: kinds_are_as_translated
    if (iachar(kinds_are_as_translated) /= 1) error stop
  end subroutine

  ! A variable whose type has bound procedures cannot be a `type(*)`. These give the bytes of its
  ! first element, and of them all.
  function rex_element(variable) result(view)
    class(*), dimension(..), target :: variable
    integer(c_int8_t), pointer :: view(:)
    call rex_c_f_pointer(rex_f_address(variable), view, [storage_size(variable, c_int64_t) / 8])
  end function

  function rex_elements(array) result(view)
    class(*), dimension(..), target :: array
    integer(c_int8_t), pointer :: view(:)
    call rex_c_f_pointer(rex_f_address(array), view, &
                         [storage_size(array, c_int64_t) / 8 * size(array, kind=c_int64_t)])
  end function

  ! Makes the last item, which is the first element of this array, all of its elements.
  subroutine rex_repeat_for(array, layout)
    class(*), dimension(..), target :: array
    integer(c_int), intent(in) :: layout
    integer(c_int) :: each
    do each = 1, rank(array)
      call rex_repeat(size(array, each, c_int64_t), &
                      rex_f_stride(array, each, layout) * (storage_size(array, c_int64_t) / 8))
    end do
  end subroutine

  ! gfortran's own `is_contiguous` says yes for every polymorphic array.
  function rex_is_contiguous(array, layout)
    class(*), dimension(..), target :: array
    integer(c_int), intent(in) :: layout
    logical(c_bool) :: rex_is_contiguous
    integer(c_int64_t) :: dense, extent, stride
    integer(c_int) :: each
    rex_is_contiguous = .true.
    dense = 1
    do each = 1, rank(array)
      extent = size(array, each, c_int64_t)
      stride = rex_f_stride(array, each, layout)
      if (extent > 1 .and. stride /= dense) rex_is_contiguous = .false.
      dense = dense * extent
    end do
    if (dense == 0) rex_is_contiguous = .true.
  end function

  ! Whether strides lead to `last`. gfortran's do not, for a pointer to a component of each element.
  function rex_ends_with(array, last, layout)
    class(*), dimension(..), target :: array, last
    integer(c_int), intent(in) :: layout
    logical(c_bool) :: rex_ends_with
    integer(c_int64_t) :: address
    integer(c_int) :: each
    address = transfer(rex_f_address(array), address)
    do each = 1, rank(array)
      address = address + (size(array, each, c_int64_t) - 1) * rex_f_stride(array, each, layout) &
                          * (storage_size(array, c_int64_t) / 8)
    end do
    rex_ends_with = address == transfer(rex_f_address(last), address)
  end function

  ! In elements. The user's flags may spell an external name otherwise than this module's do.
  function rex_stride(array, dimension, layout)
    class(*), dimension(..), target :: array
    integer(c_int), intent(in) :: dimension, layout
    integer(c_int64_t) :: rex_stride
    rex_stride = rex_f_stride(array, dimension, layout)
  end function

  ! The bytes of a fresh object of the same dynamic type. It is freed without being finalized.
  subroutine rex_mold(bytes, object)
    integer(c_int8_t), allocatable, intent(out) :: bytes(:)
    class(*), intent(in) :: object
    class(*), pointer :: fresh
    interface
      subroutine move(from, to, count) bind(c, name='rex_f_move')
        import
        type(*) :: from
        integer(c_int8_t), intent(out) :: to(*)
        integer(c_int64_t), value :: count
      end subroutine
    end interface
    allocate (fresh, mold=object)
    allocate (bytes(storage_size(object, c_int64_t) / 8))
    call move(fresh, bytes, size(bytes, kind=c_int64_t))
  end subroutine

  ! Before a kernel that prints: what the host has written must come out first.
  subroutine rex_prints()
    use, intrinsic :: iso_c_binding, only: c_funloc, c_funptr
    interface
      subroutine flush_with(procedure) bind(c, name='rex_f_flush_with')
        import
        type(c_funptr), value :: procedure
      end subroutine
    end interface
    call flush_with(c_funloc(rex_flush))
  end subroutine

  subroutine rex_flush() bind(c, name='')
    use, intrinsic :: iso_fortran_env, only: output_unit
    integer :: status
    flush (output_unit, iostat=status)
  end subroutine

end module
