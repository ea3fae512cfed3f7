subroutine work
end

subroutine work
end

subroutine s
  !$omp target
  call work
  !$omp end target
end
