! The runtime's interface for Fortran host code.
!
! Integers and logicals of any kind are accepted. Variables are `target` dummies, because the
! runtime keeps their addresses, and an optimiser would otherwise assume that it does not.

! Host code renames these, so the user's own `size` or `kind` stays in reach.
module rex_kmp_intrinsics
  implicit none
  intrinsic :: achar, allocated, associated, int, kind, lbound, max, merge, min, mod, pack, &
    present, reshape, shape, size, storage_size, ubound
end module

module rex_kmp
  use, intrinsic :: iso_c_binding, only: c_bool, c_char, c_funptr, c_int, c_int8_t, c_int64_t, &
                                         c_ptr, rex_c_f_pointer => c_f_pointer, &
                                         rex_c_ptr => c_ptr, rex_c_null_ptr => c_null_ptr, &
                                         rex_c_funloc => c_funloc, rex_c_int64_t => c_int64_t
  implicit none
  private :: c_bool, c_char, c_funptr, c_int, c_int8_t, c_int64_t, c_ptr

@constants

  abstract interface
    function rex_kernel() bind(c)
      import
      type(c_ptr) :: rex_kernel
    end function
  end interface

  interface
@routines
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

  ! The identity of an object's dynamic type.
  function rex_type_of(object, layout)
    class(*), dimension(..), target :: object
    integer(c_int), intent(in) :: layout
    integer(c_int64_t) :: rex_type_of
    rex_type_of = rex_f_type(object, layout)
  end function

  ! The bytes of a fresh object of the same dynamic type. It is freed without being finalized.
  subroutine rex_mold(bytes, object)
    integer(c_int8_t), allocatable, intent(out) :: bytes(:)
    class(*), intent(in) :: object
    class(*), pointer :: fresh
    allocate (fresh, mold=object)
    allocate (bytes(storage_size(object, c_int64_t) / 8))
    call rex_f_move(fresh, bytes, size(bytes, kind=c_int64_t))
  end subroutine

  ! Tells code that cannot name a variable where it is: its address, extents and lower bounds.
  subroutine rex_tell(place, variable, lower, upper)
    integer(c_int64_t), intent(inout) :: place(*)
    type(*), dimension(..), target :: variable
    integer(c_int64_t), intent(in), optional :: lower(:), upper(:)
    place(1) = transfer(rex_f_address(variable), place(1))
    if (present(lower)) place(2:1 + 2 * size(lower)) = [upper - lower + 1, lower]
  end subroutine

  function rex_told(place)
    integer(c_int64_t), intent(in) :: place(*)
    type(c_ptr) :: rex_told
    rex_told = transfer(place(1), rex_c_null_ptr)
  end function

  ! Before a kernel that prints: what the host has written must come out first.
  subroutine rex_prints()
    call rex_f_flush_with(rex_c_funloc(rex_flush))
  end subroutine

  subroutine rex_flush() bind(c, name='')
    use, intrinsic :: iso_fortran_env, only: output_unit
    integer :: status
    flush (output_unit, iostat=status)
  end subroutine

end module

! What the `omp_lib` of an older gfortran lacks. The program's image file defines the routines.
module rex_omp
  use, intrinsic :: iso_c_binding, only: c_int, c_ptr, c_size_t
  implicit none
  integer(c_int), parameter :: omp_initial_device = -1, omp_invalid_device = -4

  interface
    type(c_ptr) function omp_get_mapped_ptr(ptr, device_num) bind(c)
      import
      type(c_ptr), value :: ptr
      integer(c_int), value :: device_num
    end function

    integer(c_int) function omp_target_is_accessible(ptr, size, device_num) bind(c)
      import
      type(c_ptr), value :: ptr
      integer(c_size_t), value :: size
      integer(c_int), value :: device_num
    end function

    type(c_ptr) function omp_target_memset(ptr, val, count, device_num) bind(c)
      import
      type(c_ptr), value :: ptr
      integer(c_int), value :: val, device_num
      integer(c_size_t), value :: count
    end function

    integer(c_int) function omp_target_memcpy_async(dst, src, length, dst_offset, src_offset, &
        dst_device_num, src_device_num, depobj_count, depobj_list) bind(c)
      import
      type(c_ptr), value :: dst, src
      integer(c_size_t), value :: length, dst_offset, src_offset
      integer(c_int), value :: dst_device_num, src_device_num, depobj_count
      type(*), optional :: depobj_list(*)
    end function

    integer(c_int) function omp_target_memcpy_rect_async(dst, src, element_size, num_dims, volume, &
        dst_offsets, src_offsets, dst_dimensions, src_dimensions, dst_device_num, src_device_num, &
        depobj_count, depobj_list) bind(c)
      import
      type(c_ptr), value :: dst, src
      integer(c_size_t), value :: element_size
      integer(c_int), value :: num_dims, dst_device_num, src_device_num, depobj_count
      integer(c_size_t), intent(in) :: volume(*), dst_offsets(*), src_offsets(*)
      integer(c_size_t), intent(in) :: dst_dimensions(*), src_dimensions(*)
      type(*), optional :: depobj_list(*)
    end function
  end interface
end module
