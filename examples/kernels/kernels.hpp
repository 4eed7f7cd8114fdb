// Fusions from a transformer.
#pragma once

#include "../support/harness.hpp"

void cross_entropy(Harness& harness);
void layer_norm_backward(Harness& harness);
void residual_rms_norm(Harness& harness);
void rotary(Harness& harness);
