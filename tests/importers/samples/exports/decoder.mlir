module @jit_lm attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<3x64x32xbf16>, %arg1: tensor<3x32xbf16>, %arg2: tensor<3x32x2x8xbf16>, %arg3: tensor<3x4x8x32xbf16>, %arg4: tensor<3x32x4x8xbf16>, %arg5: tensor<3x32x64xbf16>, %arg6: tensor<3x32x2x8xbf16>, %arg7: tensor<96x32xbf16>, %arg8: tensor<2x48xi32>) -> (tensor<2x48x96xbf16> {jax.result_info = "result"}) {
    %c = stablehlo.constant dense<0> : tensor<i32>
    %0 = stablehlo.broadcast_in_dim %c, dims = [] : (tensor<i32>) -> tensor<2x48xi32>
    %1 = stablehlo.compare LT, %arg8, %0, SIGNED : (tensor<2x48xi32>, tensor<2x48xi32>) -> tensor<2x48xi1>
    %c_0 = stablehlo.constant dense<96> : tensor<i32>
    %2 = stablehlo.broadcast_in_dim %c_0, dims = [] : (tensor<i32>) -> tensor<2x48xi32>
    %3 = stablehlo.add %arg8, %2 : tensor<2x48xi32>
    %4 = stablehlo.select %1, %3, %arg8 : tensor<2x48xi1>, tensor<2x48xi32>
    %5 = stablehlo.broadcast_in_dim %4, dims = [0, 1] : (tensor<2x48xi32>) -> tensor<2x48x1xi32>
    %6 = "stablehlo.gather"(%arg7, %5) <{dimension_numbers = #stablehlo.gather<offset_dims = [2], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 2>, indices_are_sorted = false, slice_sizes = array<i64: 1, 32>}> : (tensor<96x32xbf16>, tensor<2x48x1xi32>) -> tensor<2x48x32xbf16>
    %c_1 = stablehlo.constant dense<0> : tensor<i32>
    %7:9 = stablehlo.while(%iterArg = %arg0, %iterArg_2 = %arg1, %iterArg_3 = %arg2, %iterArg_4 = %arg3, %iterArg_5 = %arg4, %iterArg_6 = %arg5, %iterArg_7 = %arg6, %iterArg_8 = %c_1, %iterArg_9 = %6) : tensor<3x64x32xbf16>, tensor<3x32xbf16>, tensor<3x32x2x8xbf16>, tensor<3x4x8x32xbf16>, tensor<3x32x4x8xbf16>, tensor<3x32x64xbf16>, tensor<3x32x2x8xbf16>, tensor<i32>, tensor<2x48x32xbf16>
    cond {
      %c_10 = stablehlo.constant dense<3> : tensor<i32>
      %10 = stablehlo.compare LT, %iterArg_8, %c_10, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %10 : tensor<i1>
    } do {
      %10 = func.call @dynamic_index_in_dim(%iterArg, %iterArg_8) : (tensor<3x64x32xbf16>, tensor<i32>) -> tensor<64x32xbf16>
      %11 = func.call @dynamic_index_in_dim_0(%iterArg_2, %iterArg_8) : (tensor<3x32xbf16>, tensor<i32>) -> tensor<32xbf16>
      %12 = func.call @dynamic_index_in_dim_1(%iterArg_3, %iterArg_8) : (tensor<3x32x2x8xbf16>, tensor<i32>) -> tensor<32x2x8xbf16>
      %13 = func.call @dynamic_index_in_dim_2(%iterArg_4, %iterArg_8) : (tensor<3x4x8x32xbf16>, tensor<i32>) -> tensor<4x8x32xbf16>
      %14 = func.call @dynamic_index_in_dim_3(%iterArg_5, %iterArg_8) : (tensor<3x32x4x8xbf16>, tensor<i32>) -> tensor<32x4x8xbf16>
      %15 = func.call @dynamic_index_in_dim_4(%iterArg_6, %iterArg_8) : (tensor<3x32x64xbf16>, tensor<i32>) -> tensor<32x64xbf16>
      %16 = func.call @dynamic_index_in_dim_1(%iterArg_7, %iterArg_8) : (tensor<3x32x2x8xbf16>, tensor<i32>) -> tensor<32x2x8xbf16>
      %17 = func.call @closed_call(%iterArg_9, %10, %11, %12, %13, %14, %15, %16) : (tensor<2x48x32xbf16>, tensor<64x32xbf16>, tensor<32xbf16>, tensor<32x2x8xbf16>, tensor<4x8x32xbf16>, tensor<32x4x8xbf16>, tensor<32x64xbf16>, tensor<32x2x8xbf16>) -> tensor<2x48x32xbf16>
      %c_10 = stablehlo.constant dense<1> : tensor<i32>
      %18 = stablehlo.add %iterArg_8, %c_10 : tensor<i32>
      stablehlo.return %iterArg, %iterArg_2, %iterArg_3, %iterArg_4, %iterArg_5, %iterArg_6, %iterArg_7, %18, %17 : tensor<3x64x32xbf16>, tensor<3x32xbf16>, tensor<3x32x2x8xbf16>, tensor<3x4x8x32xbf16>, tensor<3x32x4x8xbf16>, tensor<3x32x64xbf16>, tensor<3x32x2x8xbf16>, tensor<i32>, tensor<2x48x32xbf16>
    }
    %8 = stablehlo.transpose %arg7, dims = [1, 0] : (tensor<96x32xbf16>) -> tensor<32x96xbf16>
    %9 = stablehlo.dot_general %7#8, %8, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<2x48x32xbf16>, tensor<32x96xbf16>) -> tensor<2x48x96xbf16>
    return %9 : tensor<2x48x96xbf16>
  }
  func.func private @dynamic_index_in_dim(%arg0: tensor<3x64x32xbf16>, %arg1: tensor<i32>) -> tensor<64x32xbf16> {
    %c = stablehlo.constant dense<0> : tensor<i32>
    %c_0 = stablehlo.constant dense<0> : tensor<i32>
    %0 = stablehlo.dynamic_slice %arg0, %arg1, %c, %c_0, sizes = [1, 64, 32] : (tensor<3x64x32xbf16>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<1x64x32xbf16>
    %1 = stablehlo.reshape %0 : (tensor<1x64x32xbf16>) -> tensor<64x32xbf16>
    return %1 : tensor<64x32xbf16>
  }
  func.func private @dynamic_index_in_dim_0(%arg0: tensor<3x32xbf16>, %arg1: tensor<i32>) -> tensor<32xbf16> {
    %c = stablehlo.constant dense<0> : tensor<i32>
    %0 = stablehlo.dynamic_slice %arg0, %arg1, %c, sizes = [1, 32] : (tensor<3x32xbf16>, tensor<i32>, tensor<i32>) -> tensor<1x32xbf16>
    %1 = stablehlo.reshape %0 : (tensor<1x32xbf16>) -> tensor<32xbf16>
    return %1 : tensor<32xbf16>
  }
  func.func private @dynamic_index_in_dim_1(%arg0: tensor<3x32x2x8xbf16>, %arg1: tensor<i32>) -> tensor<32x2x8xbf16> {
    %c = stablehlo.constant dense<0> : tensor<i32>
    %c_0 = stablehlo.constant dense<0> : tensor<i32>
    %c_1 = stablehlo.constant dense<0> : tensor<i32>
    %0 = stablehlo.dynamic_slice %arg0, %arg1, %c, %c_0, %c_1, sizes = [1, 32, 2, 8] : (tensor<3x32x2x8xbf16>, tensor<i32>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<1x32x2x8xbf16>
    %1 = stablehlo.reshape %0 : (tensor<1x32x2x8xbf16>) -> tensor<32x2x8xbf16>
    return %1 : tensor<32x2x8xbf16>
  }
  func.func private @dynamic_index_in_dim_2(%arg0: tensor<3x4x8x32xbf16>, %arg1: tensor<i32>) -> tensor<4x8x32xbf16> {
    %c = stablehlo.constant dense<0> : tensor<i32>
    %c_0 = stablehlo.constant dense<0> : tensor<i32>
    %c_1 = stablehlo.constant dense<0> : tensor<i32>
    %0 = stablehlo.dynamic_slice %arg0, %arg1, %c, %c_0, %c_1, sizes = [1, 4, 8, 32] : (tensor<3x4x8x32xbf16>, tensor<i32>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<1x4x8x32xbf16>
    %1 = stablehlo.reshape %0 : (tensor<1x4x8x32xbf16>) -> tensor<4x8x32xbf16>
    return %1 : tensor<4x8x32xbf16>
  }
  func.func private @dynamic_index_in_dim_3(%arg0: tensor<3x32x4x8xbf16>, %arg1: tensor<i32>) -> tensor<32x4x8xbf16> {
    %c = stablehlo.constant dense<0> : tensor<i32>
    %c_0 = stablehlo.constant dense<0> : tensor<i32>
    %c_1 = stablehlo.constant dense<0> : tensor<i32>
    %0 = stablehlo.dynamic_slice %arg0, %arg1, %c, %c_0, %c_1, sizes = [1, 32, 4, 8] : (tensor<3x32x4x8xbf16>, tensor<i32>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<1x32x4x8xbf16>
    %1 = stablehlo.reshape %0 : (tensor<1x32x4x8xbf16>) -> tensor<32x4x8xbf16>
    return %1 : tensor<32x4x8xbf16>
  }
  func.func private @dynamic_index_in_dim_4(%arg0: tensor<3x32x64xbf16>, %arg1: tensor<i32>) -> tensor<32x64xbf16> {
    %c = stablehlo.constant dense<0> : tensor<i32>
    %c_0 = stablehlo.constant dense<0> : tensor<i32>
    %0 = stablehlo.dynamic_slice %arg0, %arg1, %c, %c_0, sizes = [1, 32, 64] : (tensor<3x32x64xbf16>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<1x32x64xbf16>
    %1 = stablehlo.reshape %0 : (tensor<1x32x64xbf16>) -> tensor<32x64xbf16>
    return %1 : tensor<32x64xbf16>
  }
  func.func private @closed_call(%arg0: tensor<2x48x32xbf16>, %arg1: tensor<64x32xbf16>, %arg2: tensor<32xbf16>, %arg3: tensor<32x2x8xbf16>, %arg4: tensor<4x8x32xbf16>, %arg5: tensor<32x4x8xbf16>, %arg6: tensor<32x64xbf16>, %arg7: tensor<32x2x8xbf16>) -> tensor<2x48x32xbf16> {
    %0 = stablehlo.convert %arg0 : (tensor<2x48x32xbf16>) -> tensor<2x48x32xf32>
    %1 = chlo.square %0 : tensor<2x48x32xf32> -> tensor<2x48x32xf32>
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %2 = stablehlo.reduce(%1 init: %cst) applies stablehlo.add across dimensions = [2] : (tensor<2x48x32xf32>, tensor<f32>) -> tensor<2x48xf32>
    %3 = stablehlo.broadcast_in_dim %2, dims = [0, 1] : (tensor<2x48xf32>) -> tensor<2x48x1xf32>
    %cst_0 = stablehlo.constant dense<3.200000e+01> : tensor<f32>
    %4 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<2x48x1xf32>
    %5 = stablehlo.divide %3, %4 : tensor<2x48x1xf32>
    %cst_1 = stablehlo.constant dense<9.99999997E-7> : tensor<f32>
    %6 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f32>) -> tensor<2x48x1xf32>
    %7 = stablehlo.add %5, %6 : tensor<2x48x1xf32>
    %8 = stablehlo.rsqrt %7 : tensor<2x48x1xf32>
    %9 = stablehlo.convert %arg0 : (tensor<2x48x32xbf16>) -> tensor<2x48x32xf32>
    %10 = stablehlo.broadcast_in_dim %8, dims = [0, 1, 2] : (tensor<2x48x1xf32>) -> tensor<2x48x32xf32>
    %11 = stablehlo.multiply %9, %10 : tensor<2x48x32xf32>
    %12 = stablehlo.convert %11 : (tensor<2x48x32xf32>) -> tensor<2x48x32xbf16>
    %13 = stablehlo.broadcast_in_dim %arg2, dims = [2] : (tensor<32xbf16>) -> tensor<1x1x32xbf16>
    %14 = stablehlo.broadcast_in_dim %13, dims = [0, 1, 2] : (tensor<1x1x32xbf16>) -> tensor<2x48x32xbf16>
    %15 = stablehlo.multiply %12, %14 : tensor<2x48x32xbf16>
    %16 = stablehlo.dot_general %15, %arg5, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<2x48x32xbf16>, tensor<32x4x8xbf16>) -> tensor<2x48x4x8xbf16>
    %17 = stablehlo.dot_general %15, %arg3, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<2x48x32xbf16>, tensor<32x2x8xbf16>) -> tensor<2x48x2x8xbf16>
    %18 = stablehlo.dot_general %15, %arg7, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<2x48x32xbf16>, tensor<32x2x8xbf16>) -> tensor<2x48x2x8xbf16>
    %19 = stablehlo.reshape %16 : (tensor<2x48x4x8xbf16>) -> tensor<2x48x2x2x8xbf16>
    %20 = stablehlo.dot_general %19, %17, batching_dims = [0, 2] x [0, 2], contracting_dims = [4] x [3], precision = [DEFAULT, DEFAULT], algorithm = <lhs_precision_type = bf16, rhs_precision_type = bf16, accumulation_type = f32, lhs_component_count = 1, rhs_component_count = 1, num_primitive_operations = 1, allow_imprecise_accumulation = false> : (tensor<2x48x2x2x8xbf16>, tensor<2x48x2x8xbf16>) -> tensor<2x2x48x2x48xf32>
    %cst_2 = stablehlo.constant dense<0.353553385> : tensor<f32>
    %21 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<2x2x48x2x48xf32>
    %22 = stablehlo.multiply %20, %21 : tensor<2x2x48x2x48xf32>
    %c = stablehlo.constant dense<true> : tensor<i1>
    %23 = stablehlo.broadcast_in_dim %c, dims = [] : (tensor<i1>) -> tensor<2x2x48x48xi1>
    %c_3 = stablehlo.constant dense<true> : tensor<i1>
    %24 = stablehlo.broadcast_in_dim %c_3, dims = [] : (tensor<i1>) -> tensor<48x48xi1>
    %25 = call @tril(%24) : (tensor<48x48xi1>) -> tensor<48x48xi1>
    %26 = stablehlo.broadcast_in_dim %25, dims = [2, 3] : (tensor<48x48xi1>) -> tensor<1x1x48x48xi1>
    %27 = stablehlo.broadcast_in_dim %26, dims = [0, 1, 2, 3] : (tensor<1x1x48x48xi1>) -> tensor<2x2x48x48xi1>
    %28 = stablehlo.and %23, %27 : tensor<2x2x48x48xi1>
    %cst_4 = stablehlo.constant dense<-2.38197633E+38> : tensor<f32>
    %29 = call @_where(%28, %22, %cst_4) : (tensor<2x2x48x48xi1>, tensor<2x2x48x2x48xf32>, tensor<f32>) -> tensor<2x2x2x48x48xf32>
    %cst_5 = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %30 = stablehlo.reduce(%29 init: %cst_5) applies stablehlo.maximum across dimensions = [4] : (tensor<2x2x2x48x48xf32>, tensor<f32>) -> tensor<2x2x2x48xf32>
    %cst_6 = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %31 = stablehlo.broadcast_in_dim %cst_6, dims = [] : (tensor<f32>) -> tensor<2x2x2x48xf32>
    %32 = stablehlo.maximum %31, %30 : tensor<2x2x2x48xf32>
    %33 = stablehlo.broadcast_in_dim %32, dims = [0, 1, 2, 3] : (tensor<2x2x2x48xf32>) -> tensor<2x2x2x48x1xf32>
    %34 = stablehlo.broadcast_in_dim %33, dims = [0, 1, 2, 3, 4] : (tensor<2x2x2x48x1xf32>) -> tensor<2x2x2x48x48xf32>
    %35 = stablehlo.subtract %29, %34 : tensor<2x2x2x48x48xf32>
    %36 = stablehlo.exponential %35 : tensor<2x2x2x48x48xf32>
    %cst_7 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %37 = stablehlo.reduce(%36 init: %cst_7) applies stablehlo.add across dimensions = [4] : (tensor<2x2x2x48x48xf32>, tensor<f32>) -> tensor<2x2x2x48xf32>
    %38 = stablehlo.broadcast_in_dim %37, dims = [0, 1, 2, 3] : (tensor<2x2x2x48xf32>) -> tensor<2x2x2x48x1xf32>
    %39 = stablehlo.broadcast_in_dim %38, dims = [0, 1, 2, 3, 4] : (tensor<2x2x2x48x1xf32>) -> tensor<2x2x2x48x48xf32>
    %40 = stablehlo.divide %36, %39 : tensor<2x2x2x48x48xf32>
    %41 = stablehlo.convert %40 : (tensor<2x2x2x48x48xf32>) -> tensor<2x2x2x48x48xbf16>
    %42 = stablehlo.dot_general %18, %41, batching_dims = [0, 2] x [1, 2], contracting_dims = [1] x [4], precision = [DEFAULT, DEFAULT] : (tensor<2x48x2x8xbf16>, tensor<2x2x2x48x48xbf16>) -> tensor<2x2x8x2x48xbf16>
    %43 = stablehlo.transpose %42, dims = [3, 0, 4, 1, 2] : (tensor<2x2x8x2x48xbf16>) -> tensor<2x2x48x2x8xbf16>
    %44 = stablehlo.transpose %43, dims = [1, 2, 3, 0, 4] : (tensor<2x2x48x2x8xbf16>) -> tensor<2x48x2x2x8xbf16>
    %45 = stablehlo.reshape %44 : (tensor<2x48x2x2x8xbf16>) -> tensor<2x48x4x8xbf16>
    %46 = stablehlo.dot_general %45, %arg4, contracting_dims = [3, 2] x [1, 0], precision = [DEFAULT, DEFAULT] : (tensor<2x48x4x8xbf16>, tensor<4x8x32xbf16>) -> tensor<2x48x32xbf16>
    %47 = stablehlo.add %arg0, %46 : tensor<2x48x32xbf16>
    %48 = stablehlo.dot_general %47, %arg6, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<2x48x32xbf16>, tensor<32x64xbf16>) -> tensor<2x48x64xbf16>
    %49 = stablehlo.multiply %48, %48 : tensor<2x48x64xbf16>
    %50 = stablehlo.multiply %49, %48 : tensor<2x48x64xbf16>
    %cst_8 = stablehlo.constant dense<4.467770e-02> : tensor<bf16>
    %51 = stablehlo.broadcast_in_dim %cst_8, dims = [] : (tensor<bf16>) -> tensor<2x48x64xbf16>
    %52 = stablehlo.multiply %51, %50 : tensor<2x48x64xbf16>
    %53 = stablehlo.add %48, %52 : tensor<2x48x64xbf16>
    %cst_9 = stablehlo.constant dense<7.968750e-01> : tensor<bf16>
    %54 = stablehlo.broadcast_in_dim %cst_9, dims = [] : (tensor<bf16>) -> tensor<2x48x64xbf16>
    %55 = stablehlo.multiply %54, %53 : tensor<2x48x64xbf16>
    %56 = stablehlo.tanh %55 : tensor<2x48x64xbf16>
    %cst_10 = stablehlo.constant dense<1.000000e+00> : tensor<bf16>
    %57 = stablehlo.broadcast_in_dim %cst_10, dims = [] : (tensor<bf16>) -> tensor<2x48x64xbf16>
    %58 = stablehlo.add %57, %56 : tensor<2x48x64xbf16>
    %cst_11 = stablehlo.constant dense<5.000000e-01> : tensor<bf16>
    %59 = stablehlo.broadcast_in_dim %cst_11, dims = [] : (tensor<bf16>) -> tensor<2x48x64xbf16>
    %60 = stablehlo.multiply %59, %58 : tensor<2x48x64xbf16>
    %61 = stablehlo.multiply %48, %60 : tensor<2x48x64xbf16>
    %62 = stablehlo.dot_general %61, %arg1, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<2x48x64xbf16>, tensor<64x32xbf16>) -> tensor<2x48x32xbf16>
    %63 = stablehlo.add %47, %62 : tensor<2x48x32xbf16>
    return %63 : tensor<2x48x32xbf16>
  }
  func.func private @tril(%arg0: tensor<48x48xi1>) -> tensor<48x48xi1> {
    %0 = stablehlo.iota dim = 0 : tensor<48x48xi32>
    %c = stablehlo.constant dense<0> : tensor<i32>
    %1 = stablehlo.broadcast_in_dim %c, dims = [] : (tensor<i32>) -> tensor<48x48xi32>
    %2 = stablehlo.add %0, %1 : tensor<48x48xi32>
    %3 = stablehlo.iota dim = 1 : tensor<48x48xi32>
    %4 = stablehlo.compare GE, %2, %3, SIGNED : (tensor<48x48xi32>, tensor<48x48xi32>) -> tensor<48x48xi1>
    %c_0 = stablehlo.constant dense<false> : tensor<i1>
    %5 = stablehlo.broadcast_in_dim %c_0, dims = [] : (tensor<i1>) -> tensor<48x48xi1>
    %6 = stablehlo.select %4, %arg0, %5 : tensor<48x48xi1>, tensor<48x48xi1>
    return %6 : tensor<48x48xi1>
  }
  func.func private @_where(%arg0: tensor<2x2x48x48xi1>, %arg1: tensor<2x2x48x2x48xf32>, %arg2: tensor<f32>) -> tensor<2x2x2x48x48xf32> {
    %0 = stablehlo.broadcast_in_dim %arg2, dims = [] : (tensor<f32>) -> tensor<2x2x48x48xf32>
    %1 = stablehlo.broadcast_in_dim %arg0, dims = [1, 2, 3, 4] : (tensor<2x2x48x48xi1>) -> tensor<2x2x2x48x48xi1>
    %2 = stablehlo.broadcast_in_dim %0, dims = [1, 2, 3, 4] : (tensor<2x2x48x48xf32>) -> tensor<2x2x2x48x48xf32>
    %3 = stablehlo.transpose %arg1, dims = [3, 0, 1, 2, 4] : (tensor<2x2x48x2x48xf32>) -> tensor<2x2x2x48x48xf32>
    %4 = stablehlo.select %1, %3, %2 : tensor<2x2x2x48x48xi1>, tensor<2x2x2x48x48xf32>
    return %4 : tensor<2x2x2x48x48xf32>
  }
}
