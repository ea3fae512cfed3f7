//! A stand-in CUDA driver that runs kernels on the CPU.
