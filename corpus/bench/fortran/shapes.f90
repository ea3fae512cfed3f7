! Loops as people write them, whose directives alone would leave most of a GPU idle.
module shapes_benchmark
  use harness
  implicit none
  private
  public :: nest, matvec, order, levels, sweeps, syntax, running_sums, weights, components

  integer, parameter :: block_columns = 128, block_levels = 16, bins = 32

  type grid
    integer :: n
    real(dp) :: rate
    real(dp), pointer :: u(:, :), v(:, :)
  end type

contains

  ! Only the outer loop has a directive.
  subroutine smooth_rows(n, u, v)
    integer :: n, i, j
    real(dp) :: u(n, n), v(n, n)
    !$omp target teams distribute parallel do
    do j = 1, n
      do i = 2, n - 1
        v(i, j) = 0.5_dp * (u(i-1, j) + u(i+1, j))
      end do
    end do
  end subroutine

  ! The transpose of a matrix times its first column.
  subroutine multiply(n, matrix, v)
    integer :: n, i, j
    real(dp) :: matrix(n, n), v(n), total
    !$omp target teams loop private(total)
    do j = 1, n
      total = 0
      !$omp loop reduction(+: total)
      do i = 1, n
        total = total + matrix(i, j) * matrix(i, 1)
      end do
      v(j) = total
    end do
  end subroutine

  ! The outer loop has the unit stride.
  subroutine blend(n, u, v)
    integer :: n, i, j
    real(dp) :: u(n, n), v(n, n)
    !$omp target teams distribute parallel do collapse(2)
    do i = 1, n
      do j = 1, n
        v(i, j) = 0.5_dp * v(i, j) + u(i, j)
      end do
    end do
  end subroutine

  subroutine fall(columns, source, flux)
    !$omp declare target
    integer, value :: columns
    real(dp) :: source(columns, block_levels), flux(columns, block_levels), falling
    integer :: i, k
    !$omp parallel do private(falling)
    do i = 1, columns
      falling = 0
      do k = 1, block_levels
        falling = 0.9_dp * falling + source(i, k)
        flux(i, k) = falling
      end do
    end do
  end subroutine

  subroutine precipitate(n, u, v)
    integer :: n, b
    real(dp) :: u(block_columns, block_levels, n), v(block_columns, block_levels, n)
    !$omp target teams distribute
    do b = 1, n
      call fall(block_columns, u(:, :, b), v(:, :, b))
    end do
  end subroutine

  ! No teams, and a barrier between the loops.
  subroutine sweep(n, u, v)
    integer :: n, i
    real(dp) :: u(n), v(n)
    !$omp target
    !$omp parallel
    !$omp do
    do i = 2, n - 1
      v(i) = u(i+1) - u(i-1)
    end do
    !$omp do
    do i = 2, n - 1
      u(i) = u(i) + 0.1_dp * (v(i+1) - v(i-1))
    end do
    !$omp end parallel
    !$omp end target
  end subroutine

  subroutine average(n, u, v)
    integer :: n
    real(dp) :: u(n, n), v(n, n)
    !$omp target
    v(:, 2:n-1) = 0.5_dp * (u(:, 1:n-2) + u(:, 3:n))
    !$omp end target
  end subroutine

  subroutine accumulate(n, u, v)
    integer :: n, i
    real(dp) :: u(n), v(n), total
    total = 0
    !$omp target map(total)
    !$omp parallel do reduction(inscan, +: total)
    do i = 1, n
      total = total + (u(i) - 0.5_dp)
      !$omp scan inclusive(total)
      v(i) = total
    end do
    !$omp end target
  end subroutine

  subroutine weigh(n, u, v)
    integer :: n, i, bin
    real(dp) :: u(n), v(bins)
    !$omp target teams distribute parallel do private(bin) reduction(+: v)
    do i = 1, n
      bin = 1 + int(u(i) * bins)
      v(bin) = v(bin) + u(i)
    end do
  end subroutine

  subroutine diffuse_grid(n, u, v)
    integer :: n, i, j
    real(dp), target :: u(n, n), v(n, n)
    type(grid) :: g
    g = grid(n, 0.1_dp, u, v)
    !$omp target teams distribute parallel do collapse(2) map(to: g, g%u, g%v)
    do j = 2, g%n - 1
      do i = 2, g%n - 1
        g%v(i, j) = g%u(i, j) + g%rate * (g%u(i-1, j) + g%u(i+1, j) + g%u(i, j-1) + g%u(i, j+1))
      end do
    end do
  end subroutine

  ! Repeats a pass from one array to another, which moves this many values.
  real(dp) function repeated(pass, n, from, to, moved)
    external :: pass
    integer, intent(in) :: n, from, to, moved
    real(dp), allocatable :: u(:), v(:)
    allocate (u(from), v(to))
    call random_reals(u, from)
    call random_reals(v, to)
    call moves_bytes(8.0_dp * moved)
    call enter(transfers)
    !$omp target data map(to: u) map(tofrom: v)
    do while (next_pass())
      call pass(n, u, v)
    end do
    call enter(transfers)
    !$omp end target data
    call enter(set_up)
    repeated = checksum_reals(v, to)
  end function

  real(dp) function nest(n)
    integer, intent(in) :: n
    nest = repeated(smooth_rows, n, n * n, n * n, 2 * n * n)
  end function

  real(dp) function matvec(n)
    integer, intent(in) :: n
    matvec = repeated(multiply, n, n * n, n, n * n)
  end function

  real(dp) function order(n)
    integer, intent(in) :: n
    order = repeated(blend, n, n * n, n * n, 3 * n * n)
  end function

  real(dp) function levels(n)
    integer, intent(in) :: n
    integer, parameter :: cells = block_columns * block_levels
    levels = repeated(precipitate, n, n * cells, n * cells, 2 * n * cells)
  end function

  real(dp) function sweeps(n)
    integer, intent(in) :: n
    sweeps = repeated(sweep, n, n, n, 5 * n)
  end function

  real(dp) function syntax(n)
    integer, intent(in) :: n
    syntax = repeated(average, n, n * n, n * n, 2 * n * n)
  end function

  real(dp) function running_sums(n)
    integer, intent(in) :: n
    running_sums = repeated(accumulate, n, n, n, 2 * n)
  end function

  real(dp) function weights(n)
    integer, intent(in) :: n
    weights = repeated(weigh, n, n, bins, n)
  end function

  real(dp) function components(n)
    integer, intent(in) :: n
    components = repeated(diffuse_grid, n, n * n, n * n, 2 * n * n)
  end function
end module
