! Lets a hump of water spread through a basin. The fields stay on the device from start to end.
program waves
  use basin
  implicit none

  integer, parameter :: steps = 30, steps_per_line = 10
  type(water) :: w
  real(wp) :: first_volume
  integer :: step

  call fill(w, n=24, width=240.0_wp)
  !$omp target enter data map(to: w, w%h, w%u, w%v)
  first_volume = volume(w)
  print '(a6, 2a12)', 'step', 'volume', 'energy'
  do step = 1, steps
    call advance(w, dt=0.25_wp)
    if (mod(step, steps_per_line) == 0) print '(i6, 2f12.3)', step, volume(w), energy(w)
  end do
  if (abs(volume(w) / first_volume - 1) > 1.0e-12_wp) error stop 'water was lost'
  !$omp target exit data map(from: w%h) map(release: w%u, w%v, w)
  print '(a, f8.5)', 'highest wave: ', maxval(w%h)
end program waves
