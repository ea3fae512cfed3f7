! Storage that a region cannot name, that has several names, or that has no fixed shape.
program storage
  call private_variables
  call commons
  call cray_pointers
  call assumed_rank
  call ranks_of_arguments
  call strings
end program
