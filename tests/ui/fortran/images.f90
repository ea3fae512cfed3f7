subroutine s(guard, ready, sent, team)
  use iso_fortran_env
  type(lock_type) :: guard[*]
  type(event_type) :: ready[*]
  type(notify_type) :: sent[*]
  type(team_type) :: team
  !$omp target
  sync images (*)
  sync memory
  form team (1, team)
  sync team (team)
  lock (guard)
  unlock (guard)
  event post (ready[1])
  event wait (ready)
  notify wait (sent)
  fail image
  critical
  end critical
  !$omp end target
end
