// PyTorch chooses the compiler by a file's suffix.
#include "swish.cpp"
