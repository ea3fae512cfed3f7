! Two ranks pass device buffers to each kind of MPI routine. An argument names a fault to commit.
#if INTERFACE == 8
#define HANDLE(name) type(name)
#else
#define HANDLE(name) integer
#endif
program exchange
#if INTERFACE == 8
  use mpi_f08
#elif INTERFACE == 9
  use mpi
#endif
  implicit none
#if INTERFACE == 7
  include 'mpif.h'
#endif
  ! Long enough for MPI to copy straight between the processes.
  integer, parameter :: n = 300, m = 200
  double precision :: a(n, m), b(n, m)
  double precision, allocatable :: c(:)
  HANDLE(mpi_request) :: requests(2)
  HANDLE(mpi_datatype) :: row, real8
  HANDLE(mpi_win) :: window
  HANDLE(mpi_comm) :: world
  integer(mpi_address_kind) :: bytes, offset
  integer :: rank, other, step, i, j, e
  character(16) :: fault

  call get_command_argument(1, fault)
  call mpi_init(e)
  world = mpi_comm_world
  real8 = mpi_double_precision
  call mpi_comm_rank(world, rank, e)
  other = 1 - rank
  allocate (c(2*n))
  call mpi_type_vector(m, 1, n, real8, row, e)
  call mpi_type_commit(row, e)
  !$acc data create(a, b, c)

  call fill(1)
  !$acc host_data use_device(a, b)
  call mpi_sendrecv(a, n*m, real8, other, 0, b, n*m, real8, other, 0, world, mpi_status_ignore, e)
  if (fault == 'touch') call show(b)
  if (fault == 'overrun') call mpi_send(a, n*m + 1, real8, other, 0, world, e)
  !$acc end host_data
  !$acc update self(b)
  call check('sendrecv', b(n, m) == value(n, m, other, 1))

  ! The first row travels while a queue works on the others.
  !$acc host_data use_device(a, b)
  call mpi_recv_init(b, 1, row, other, 1, world, requests(1), e)
  call mpi_send_init(a, 1, row, other, 1, world, requests(2), e)
  !$acc end host_data
  do step = 2, 3
    call fill(step)
    call mpi_startall(2, requests, e)
    !$acc parallel loop collapse(2) async(1)
    do j = 1, m
      do i = merge(1, 2, fault == 'early'), n
        b(i, j) = -1 ! [interior]
      end do
    end do
    call mpi_waitall(2, requests, mpi_statuses_ignore, e)
    !$acc update self(b) wait(1)
    call check('persistent', b(1, m) == value(1, m, other, step) .and. b(2, m) == -1)
  end do
  call mpi_request_free(requests(1), e)
  call mpi_request_free(requests(2), e)

  !$acc parallel loop async(1)
  do i = 1, 2*n
    c(i) = i + rank ! [late]
  end do
  !$acc host_data use_device(b, c)
  call mpi_send(c, n, real8, mpi_proc_null, 2, world, e)
  if (fault /= 'late') call finish()
  call mpi_irecv(b, n, real8, other, 2, world, requests(1), e)
  call mpi_isend(c, n, real8, other, 2, world, requests(2), e) ! [isend]
  call mpi_waitall(2, requests, mpi_statuses_ignore, e)
  call finish()
  call mpi_allreduce(mpi_in_place, c, 2*n, real8, mpi_sum, world, e)
  !$acc end host_data
  !$acc update self(b, c)
  call check('isend', b(n, 1) == n + other)
  call check('in place', c(2*n) == 4*n + 1)

  !$acc host_data use_device(a, b, c)
  call mpi_iallgather(a, n, real8, c, n, real8, world, requests(1), e)
  call mpi_wait(requests(1), mpi_status_ignore, e)
  call mpi_alltoallv(a, [2, 2], [0, 2], real8, b, [2, 2], [5, 0], real8, world, e)
  call mpi_bcast(a, n*m, real8, 1, world, e)
  !$acc end host_data
  !$acc update self(a, b, c)
  call check('allgather', c(n + 7) == value(7, 1, 1, 3))
  call check('alltoallv', b(1, 1) == value(1 + 2*rank, 1, 1, 3))
  call check('bcast', a(n, m) == value(n, m, 1, 3))

  call fill(4)
  bytes = 8*n*m
  offset = n
  !$acc host_data use_device(a, b)
  call mpi_win_create(b, bytes, 8, mpi_info_null, world, window, e)
  call mpi_win_lock(mpi_lock_exclusive, other, 0, window, e)
  call mpi_put(a, n*(m - 1), real8, other, offset, n*(m - 1), real8, window, e)
  call mpi_win_unlock(other, window, e)
  call mpi_win_fence(0, window, e)
  call mpi_accumulate(a, n, real8, other, offset, n, real8, mpi_sum, window, e)
  call mpi_win_fence(0, window, e)
  call mpi_win_free(window, e)
  !$acc end host_data
  !$acc update self(b)
  call check('put', b(n, m) == value(n, m - 1, other, 4) .and. b(3, 2) == 2*value(3, 1, other, 4))

  !$acc end data
  if (rank == 0) print '(a)', 'ok'
  call mpi_type_free(row, e)
  call mpi_finalize(e)
contains
  pure double precision function value(i, j, rank, step)
    !$acc routine seq
    integer, intent(in) :: i, j, rank, step
    value = i + 1000*j + 0.5d0*rank + 1d6*step
  end function

  subroutine fill(step)
    integer :: step, i, j
    !$acc parallel loop collapse(2) present(a)
    do j = 1, m
      do i = 1, n
        a(i, j) = value(i, j, rank, step)
      end do
    end do
  end subroutine

  subroutine finish()
    !$acc wait(1)
  end subroutine

  subroutine show(x)
    double precision :: x(n, m)
    print *, x(2, 1)
  end subroutine

  subroutine check(what, holds)
    character(*) :: what
    logical :: holds
    if (.not. holds) print '(2a)', 'wrong: ', what
  end subroutine
end program
