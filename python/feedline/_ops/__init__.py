"""The Python signatures of the ops. Their rules and kernels are in C++."""
