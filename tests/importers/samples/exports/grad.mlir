module @jit__lambda attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<16x32xbf16>, %arg1: tensor<32x8xbf16>, %arg2: tensor<64x16xbf16>) -> (tensor<16x32xbf16> {jax.result_info = "result[0]"}, tensor<32x8xbf16> {jax.result_info = "result[1]"}) {
    %0 = stablehlo.dot_general %arg2, %arg0, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<64x16xbf16>, tensor<16x32xbf16>) -> tensor<64x32xbf16>
    %1 = stablehlo.tanh %0 : tensor<64x32xbf16>
    %cst = stablehlo.constant dense<1.000000e+00> : tensor<bf16>
    %2 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<bf16>) -> tensor<64x32xbf16>
    %3 = stablehlo.subtract %2, %1 : tensor<64x32xbf16>
    %cst_0 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %4 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<64x8xf32>
    %5 = stablehlo.convert %4 : (tensor<64x8xf32>) -> tensor<64x8xbf16>
    %6 = stablehlo.dot_general %5, %1, contracting_dims = [0] x [0], precision = [DEFAULT, DEFAULT] : (tensor<64x8xbf16>, tensor<64x32xbf16>) -> tensor<8x32xbf16>
    %7 = stablehlo.transpose %6, dims = [1, 0] : (tensor<8x32xbf16>) -> tensor<32x8xbf16>
    %8 = stablehlo.dot_general %5, %arg1, contracting_dims = [1] x [1], precision = [DEFAULT, DEFAULT] : (tensor<64x8xbf16>, tensor<32x8xbf16>) -> tensor<64x32xbf16>
    %9 = stablehlo.multiply %8, %3 : tensor<64x32xbf16>
    %10 = stablehlo.multiply %9, %1 : tensor<64x32xbf16>
    %11 = stablehlo.add %9, %10 : tensor<64x32xbf16>
    %12 = stablehlo.dot_general %11, %arg2, contracting_dims = [0] x [0], precision = [DEFAULT, DEFAULT] : (tensor<64x32xbf16>, tensor<64x16xbf16>) -> tensor<32x16xbf16>
    %13 = stablehlo.transpose %12, dims = [1, 0] : (tensor<32x16xbf16>) -> tensor<16x32xbf16>
    return %13, %7 : tensor<16x32xbf16>, tensor<32x8xbf16>
  }
}
