voxmill_add_layer(io)
