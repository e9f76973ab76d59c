module @jit__lambda attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<64x16xbf16>, %arg1: tensor<16x32xi8>, %arg2: tensor<32xbf16>, %arg3: tensor<16x32xi8>) -> (tensor<64x32xbf16> {jax.result_info = "result[0]"}, tensor<64x32xi32> {jax.result_info = "result[1]"}) {
    %0 = stablehlo.convert %arg1 : (tensor<16x32xi8>) -> tensor<16x32xbf16>
    %1 = stablehlo.broadcast_in_dim %arg2, dims = [1] : (tensor<32xbf16>) -> tensor<1x32xbf16>
    %2 = stablehlo.broadcast_in_dim %1, dims = [0, 1] : (tensor<1x32xbf16>) -> tensor<16x32xbf16>
    %3 = stablehlo.multiply %0, %2 : tensor<16x32xbf16>
    %4 = stablehlo.dot_general %arg0, %3, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<64x16xbf16>, tensor<16x32xbf16>) -> tensor<64x32xbf16>
    %5 = stablehlo.convert %arg0 : (tensor<64x16xbf16>) -> tensor<64x16xi8>
    %6 = stablehlo.dot_general %5, %arg3, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<64x16xi8>, tensor<16x32xi8>) -> tensor<64x32xi32>
    return %4, %6 : tensor<64x32xbf16>, tensor<64x32xi32>
  }
}
