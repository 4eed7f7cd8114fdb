// Fusions from a transformer, a solver and an image pipeline.
#pragma once

#include "../support/harness.hpp"

void cross_entropy(Harness& harness);
void heat_solver(Harness& harness);
void image_pipeline(Harness& harness);
void layer_norm_backward(Harness& harness);
void residual_rms_norm(Harness& harness);
void rotary(Harness& harness);
