! cuBLAS through interfaces of the program's own, on the last device, in an OpenACC queue.
program queues
  use iso_c_binding
  use openacc
  implicit none
  interface
    integer(c_int) function create(handle) bind(c, name='cublasCreate_v2')
      import
      type(c_ptr) :: handle
    end function
    integer(c_int) function set_stream(handle, stream) bind(c, name='cublasSetStream_v2')
      import
      type(c_ptr), value :: handle
      integer(c_intptr_t), value :: stream
    end function
    integer(c_int) function daxpy(handle, n, alpha, x, incx, y, incy) bind(c, name='cublasDaxpy_v2_64')
      import
      type(c_ptr), value :: handle
      integer(c_int64_t), value :: n, incx, incy
      real(c_double) :: alpha, x(*), y(*)
    end function
    subroutine zgemm(ta, tb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc) bind(c, name='cublasZgemm')
      import
      character(c_char), value :: ta, tb
      integer(c_int), value :: m, n, k, lda, ldb, ldc
      complex(c_double_complex), value :: alpha, beta
      complex(c_double_complex) :: a(*), b(*), c(*)
    end subroutine
    real(c_double) function ddot(n, x, incx, y, incy) bind(c, name='cublasDdot')
      import
      integer(c_int), value :: n, incx, incy
      real(c_double) :: x(*), y(*)
    end function
  end interface
  type(c_ptr) :: handle
  real(8) :: x(4), y(4), dot
  complex(8) :: a(2, 2), c(2, 2)
  integer :: i, status

  call acc_set_device_num(max(acc_get_num_devices(acc_device_nvidia) - 1, 0), acc_device_nvidia)
  status = create(handle)
  status = status + set_stream(handle, acc_get_cuda_stream(1))
  a = reshape([(1, 2), (3, 4), (5, 6), (7, 8)], [2, 2])
  c = 1
  !$acc data create(x, y) copyin(a) copy(c)
  !$acc parallel loop async(1)
  do i = 1, 4
    x(i) = i
    y(i) = 1
  end do
  !$acc host_data use_device(x, y, a, c)
  status = status + daxpy(handle, 4_8, 2d0, x, 1_8, y, 1_8)
  !$acc wait(1)
  dot = ddot(4, x, 1, y, 1)
  call zgemm('c', 'N', 2, 2, 2, (0d0, 1d0), a, 2, a, 2, (2d0, 3d0), c, 2)
  !$acc end host_data
  !$acc end data
  print '(i0, 1x, f0.0, 1x, l1)', status, dot, all(c == (0, 1)*matmul(conjg(transpose(a)), a) + (2, 3))
end program
