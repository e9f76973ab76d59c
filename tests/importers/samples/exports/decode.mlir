module @jit_dec attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<2x1x4x8xbf16>, %arg1: tensor<2x64x2x8xbf16>, %arg2: tensor<2x64x2x8xbf16>, %arg3: tensor<2x1x2x8xbf16>, %arg4: tensor<2x1x2x8xbf16>, %arg5: tensor<i32>) -> (tensor<2x1x4x8xbf16> {jax.result_info = "result[0]"}, tensor<2x64x2x8xbf16> {jax.result_info = "result[1]"}, tensor<2x64x2x8xbf16> {jax.result_info = "result[2]"}) {
    %c = stablehlo.constant dense<0> : tensor<i32>
    %0 = stablehlo.compare LT, %arg5, %c, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %c_0 = stablehlo.constant dense<64> : tensor<i32>
    %1 = stablehlo.add %arg5, %c_0 : tensor<i32>
    %2 = stablehlo.select %0, %1, %arg5 : tensor<i1>, tensor<i32>
    %c_1 = stablehlo.constant dense<0> : tensor<i32>
    %c_2 = stablehlo.constant dense<0> : tensor<i32>
    %c_3 = stablehlo.constant dense<0> : tensor<i32>
    %3 = stablehlo.dynamic_update_slice %arg1, %arg3, %c_1, %2, %c_2, %c_3 : (tensor<2x64x2x8xbf16>, tensor<2x1x2x8xbf16>, tensor<i32>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<2x64x2x8xbf16>
    %c_4 = stablehlo.constant dense<0> : tensor<i32>
    %4 = stablehlo.compare LT, %arg5, %c_4, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %c_5 = stablehlo.constant dense<64> : tensor<i32>
    %5 = stablehlo.add %arg5, %c_5 : tensor<i32>
    %6 = stablehlo.select %4, %5, %arg5 : tensor<i1>, tensor<i32>
    %c_6 = stablehlo.constant dense<0> : tensor<i32>
    %c_7 = stablehlo.constant dense<0> : tensor<i32>
    %c_8 = stablehlo.constant dense<0> : tensor<i32>
    %7 = stablehlo.dynamic_update_slice %arg2, %arg4, %c_6, %6, %c_7, %c_8 : (tensor<2x64x2x8xbf16>, tensor<2x1x2x8xbf16>, tensor<i32>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<2x64x2x8xbf16>
    %8 = stablehlo.reshape %arg0 : (tensor<2x1x4x8xbf16>) -> tensor<2x1x2x2x8xbf16>
    %9 = stablehlo.dot_general %8, %3, batching_dims = [0, 2] x [0, 2], contracting_dims = [4] x [3], precision = [DEFAULT, DEFAULT], algorithm = <lhs_precision_type = bf16, rhs_precision_type = bf16, accumulation_type = f32, lhs_component_count = 1, rhs_component_count = 1, num_primitive_operations = 1, allow_imprecise_accumulation = false> : (tensor<2x1x2x2x8xbf16>, tensor<2x64x2x8xbf16>) -> tensor<2x2x1x2x64xf32>
    %cst = stablehlo.constant dense<0.353553385> : tensor<f32>
    %10 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<2x2x1x2x64xf32>
    %11 = stablehlo.multiply %9, %10 : tensor<2x2x1x2x64xf32>
    %cst_9 = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %12 = stablehlo.reduce(%11 init: %cst_9) applies stablehlo.maximum across dimensions = [4] : (tensor<2x2x1x2x64xf32>, tensor<f32>) -> tensor<2x2x1x2xf32>
    %cst_10 = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %13 = stablehlo.broadcast_in_dim %cst_10, dims = [] : (tensor<f32>) -> tensor<2x2x1x2xf32>
    %14 = stablehlo.maximum %13, %12 : tensor<2x2x1x2xf32>
    %15 = stablehlo.transpose %14, dims = [3, 0, 1, 2] : (tensor<2x2x1x2xf32>) -> tensor<2x2x2x1xf32>
    %16 = stablehlo.broadcast_in_dim %15, dims = [0, 1, 2, 3] : (tensor<2x2x2x1xf32>) -> tensor<2x2x2x1x1xf32>
    %17 = stablehlo.transpose %11, dims = [3, 0, 1, 2, 4] : (tensor<2x2x1x2x64xf32>) -> tensor<2x2x2x1x64xf32>
    %18 = stablehlo.broadcast_in_dim %16, dims = [0, 1, 2, 3, 4] : (tensor<2x2x2x1x1xf32>) -> tensor<2x2x2x1x64xf32>
    %19 = stablehlo.subtract %17, %18 : tensor<2x2x2x1x64xf32>
    %20 = stablehlo.exponential %19 : tensor<2x2x2x1x64xf32>
    %cst_11 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %21 = stablehlo.reduce(%20 init: %cst_11) applies stablehlo.add across dimensions = [4] : (tensor<2x2x2x1x64xf32>, tensor<f32>) -> tensor<2x2x2x1xf32>
    %22 = stablehlo.broadcast_in_dim %21, dims = [0, 1, 2, 3] : (tensor<2x2x2x1xf32>) -> tensor<2x2x2x1x1xf32>
    %23 = stablehlo.broadcast_in_dim %22, dims = [0, 1, 2, 3, 4] : (tensor<2x2x2x1x1xf32>) -> tensor<2x2x2x1x64xf32>
    %24 = stablehlo.divide %20, %23 : tensor<2x2x2x1x64xf32>
    %25 = stablehlo.convert %24 : (tensor<2x2x2x1x64xf32>) -> tensor<2x2x2x1x64xbf16>
    %26 = stablehlo.dot_general %7, %25, batching_dims = [0, 2] x [1, 2], contracting_dims = [1] x [4], precision = [DEFAULT, DEFAULT] : (tensor<2x64x2x8xbf16>, tensor<2x2x2x1x64xbf16>) -> tensor<2x2x8x2x1xbf16>
    %27 = stablehlo.transpose %26, dims = [3, 0, 4, 1, 2] : (tensor<2x2x8x2x1xbf16>) -> tensor<2x2x1x2x8xbf16>
    %28 = stablehlo.transpose %27, dims = [1, 2, 3, 0, 4] : (tensor<2x2x1x2x8xbf16>) -> tensor<2x1x2x2x8xbf16>
    %29 = stablehlo.reshape %28 : (tensor<2x1x2x2x8xbf16>) -> tensor<2x1x4x8xbf16>
    return %29, %3, %7 : tensor<2x1x4x8xbf16>, tensor<2x64x2x8xbf16>, tensor<2x64x2x8xbf16>
  }
}
