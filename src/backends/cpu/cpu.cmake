voxmill_add_layer(backends/cpu)
