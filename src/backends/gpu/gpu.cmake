voxmill_add_layer(backends/gpu)
