    call cpu_time(x)
