! `ieee_arithmetic` gives the host's answers for each class of value.
subroutine ieee_classes
  use, intrinsic :: ieee_arithmetic
  implicit none
  type(ieee_class_type) :: c(10), back(10)
  type(ieee_class_type), parameter :: nan = ieee_quiet_nan
  real(8) :: a(10), r(10, 6), h(10,6)
  real :: s(10)
  logical :: l(10, 5)
  integer :: i
  c = [ieee_signaling_nan, ieee_quiet_nan, ieee_negative_inf, ieee_negative_normal, ieee_negative_denormal, &
    ieee_negative_zero, ieee_positive_zero, ieee_positive_denormal, ieee_positive_normal, ieee_positive_inf]
  !$omp target teams loop map(from: a, back, l, r, s)
  do i = 1, 10
    a(i) = ieee_value(a(i), c(i))
    s(i) = ieee_value(1., nan)
    back(i) = ieee_class(a(i))
    l(i, :) = [ieee_is_normal(a(i)), ieee_is_negative(a(i)), ieee_unordered(1., a(i)), &
      ieee_class(a(i)) == ieee_positive_inf, ieee_support_nan(a) .and. ieee_support_denormal()]
    r(i, :) = [ieee_logb(a(i)), ieee_rem(a(i), 5d0), ieee_rint(a(i)/4), ieee_next_after(a(i), 1.), ieee_scalb(a(i), 2), &
      ieee_copy_sign(1d0, a(i))]
  end do
  do i = 2, 10
    if (back(i) /= c(i) .or. ieee_class(a(i)) /= c(i) .or. .not. ieee_is_nan(s(i))) error stop 1
    if (any(l(i, :) .neqv. [ieee_is_normal(a(i)), ieee_is_negative(a(i)), ieee_unordered(1., a(i)), i == 10, .true.])) error stop 2
    h(i, :) = [ieee_logb(a(i)), ieee_rem(a(i), 5d0), ieee_rint(a(i)/4), ieee_next_after(a(i), 1.), ieee_scalb(a(i), 2), &
      ieee_copy_sign(1d0, a(i))]
    if (any(h(i,:) /= r(i,:) .and. .not. (ieee_is_nan(h(i,:)) .and. ieee_is_nan(r(i,:))))) error stop 3
  end do
end subroutine
