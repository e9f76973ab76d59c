"builtin.module"() <{sym_name = "jit_lm"}> ({
  "func.func"() <{arg_attrs = [{}, {}, {}, {}, {}, {}, {}, {}, {}], function_type = (tensor<3x64x32xbf16>, tensor<3x32xbf16>, tensor<3x32x2x8xbf16>, tensor<3x4x8x32xbf16>, tensor<3x32x4x8xbf16>, tensor<3x32x64xbf16>, tensor<3x32x2x8xbf16>, tensor<96x32xbf16>, tensor<2x48xi32>) -> tensor<2x48x96xbf16>, res_attrs = [{jax.result_info = "result"}], sym_name = "main", sym_visibility = "public"}> ({
  ^bb0(%arg30: tensor<3x64x32xbf16>, %arg31: tensor<3x32xbf16>, %arg32: tensor<3x32x2x8xbf16>, %arg33: tensor<3x4x8x32xbf16>, %arg34: tensor<3x32x4x8xbf16>, %arg35: tensor<3x32x64xbf16>, %arg36: tensor<3x32x2x8xbf16>, %arg37: tensor<96x32xbf16>, %arg38: tensor<2x48xi32>):
    %121 = "stablehlo.constant"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %122 = "stablehlo.broadcast_in_dim"(%121) <{broadcast_dimensions = array<i64>}> : (tensor<i32>) -> tensor<2x48xi32>
    %123 = "stablehlo.compare"(%arg38, %122) <{compare_type = #stablehlo<comparison_type SIGNED>, comparison_direction = #stablehlo<comparison_direction LT>}> : (tensor<2x48xi32>, tensor<2x48xi32>) -> tensor<2x48xi1>
    %124 = "stablehlo.constant"() <{value = dense<96> : tensor<i32>}> : () -> tensor<i32>
    %125 = "stablehlo.broadcast_in_dim"(%124) <{broadcast_dimensions = array<i64>}> : (tensor<i32>) -> tensor<2x48xi32>
    %126 = "stablehlo.add"(%arg38, %125) : (tensor<2x48xi32>, tensor<2x48xi32>) -> tensor<2x48xi32>
    %127 = "stablehlo.select"(%123, %126, %arg38) : (tensor<2x48xi1>, tensor<2x48xi32>, tensor<2x48xi32>) -> tensor<2x48xi32>
    %128 = "stablehlo.broadcast_in_dim"(%127) <{broadcast_dimensions = array<i64: 0, 1>}> : (tensor<2x48xi32>) -> tensor<2x48x1xi32>
    %129 = "stablehlo.gather"(%arg37, %128) <{dimension_numbers = #stablehlo.gather<offset_dims = [2], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 2>, indices_are_sorted = false, slice_sizes = array<i64: 1, 32>}> : (tensor<96x32xbf16>, tensor<2x48x1xi32>) -> tensor<2x48x32xbf16>
    %130 = "stablehlo.constant"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %131:9 = "stablehlo.while"(%arg30, %arg31, %arg32, %arg33, %arg34, %arg35, %arg36, %130, %129) ({
    ^bb0(%arg48: tensor<3x64x32xbf16>, %arg49: tensor<3x32xbf16>, %arg50: tensor<3x32x2x8xbf16>, %arg51: tensor<3x4x8x32xbf16>, %arg52: tensor<3x32x4x8xbf16>, %arg53: tensor<3x32x64xbf16>, %arg54: tensor<3x32x2x8xbf16>, %arg55: tensor<i32>, %arg56: tensor<2x48x32xbf16>):
      %144 = "stablehlo.constant"() <{value = dense<3> : tensor<i32>}> : () -> tensor<i32>
      %145 = "stablehlo.compare"(%arg55, %144) <{compare_type = #stablehlo<comparison_type SIGNED>, comparison_direction = #stablehlo<comparison_direction LT>}> : (tensor<i32>, tensor<i32>) -> tensor<i1>
      "stablehlo.return"(%145) : (tensor<i1>) -> ()
    }, {
    ^bb0(%arg39: tensor<3x64x32xbf16>, %arg40: tensor<3x32xbf16>, %arg41: tensor<3x32x2x8xbf16>, %arg42: tensor<3x4x8x32xbf16>, %arg43: tensor<3x32x4x8xbf16>, %arg44: tensor<3x32x64xbf16>, %arg45: tensor<3x32x2x8xbf16>, %arg46: tensor<i32>, %arg47: tensor<2x48x32xbf16>):
      %134 = "func.call"(%arg39, %arg46) <{callee = @dynamic_index_in_dim}> : (tensor<3x64x32xbf16>, tensor<i32>) -> tensor<64x32xbf16>
      %135 = "func.call"(%arg40, %arg46) <{callee = @dynamic_index_in_dim_0}> : (tensor<3x32xbf16>, tensor<i32>) -> tensor<32xbf16>
      %136 = "func.call"(%arg41, %arg46) <{callee = @dynamic_index_in_dim_1}> : (tensor<3x32x2x8xbf16>, tensor<i32>) -> tensor<32x2x8xbf16>
      %137 = "func.call"(%arg42, %arg46) <{callee = @dynamic_index_in_dim_2}> : (tensor<3x4x8x32xbf16>, tensor<i32>) -> tensor<4x8x32xbf16>
      %138 = "func.call"(%arg43, %arg46) <{callee = @dynamic_index_in_dim_3}> : (tensor<3x32x4x8xbf16>, tensor<i32>) -> tensor<32x4x8xbf16>
      %139 = "func.call"(%arg44, %arg46) <{callee = @dynamic_index_in_dim_4}> : (tensor<3x32x64xbf16>, tensor<i32>) -> tensor<32x64xbf16>
      %140 = "func.call"(%arg45, %arg46) <{callee = @dynamic_index_in_dim_1}> : (tensor<3x32x2x8xbf16>, tensor<i32>) -> tensor<32x2x8xbf16>
      %141 = "func.call"(%arg47, %134, %135, %136, %137, %138, %139, %140) <{callee = @closed_call}> : (tensor<2x48x32xbf16>, tensor<64x32xbf16>, tensor<32xbf16>, tensor<32x2x8xbf16>, tensor<4x8x32xbf16>, tensor<32x4x8xbf16>, tensor<32x64xbf16>, tensor<32x2x8xbf16>) -> tensor<2x48x32xbf16>
      %142 = "stablehlo.constant"() <{value = dense<1> : tensor<i32>}> : () -> tensor<i32>
      %143 = "stablehlo.add"(%arg46, %142) : (tensor<i32>, tensor<i32>) -> tensor<i32>
      "stablehlo.return"(%arg39, %arg40, %arg41, %arg42, %arg43, %arg44, %arg45, %143, %141) : (tensor<3x64x32xbf16>, tensor<3x32xbf16>, tensor<3x32x2x8xbf16>, tensor<3x4x8x32xbf16>, tensor<3x32x4x8xbf16>, tensor<3x32x64xbf16>, tensor<3x32x2x8xbf16>, tensor<i32>, tensor<2x48x32xbf16>) -> ()
    }) : (tensor<3x64x32xbf16>, tensor<3x32xbf16>, tensor<3x32x2x8xbf16>, tensor<3x4x8x32xbf16>, tensor<3x32x4x8xbf16>, tensor<3x32x64xbf16>, tensor<3x32x2x8xbf16>, tensor<i32>, tensor<2x48x32xbf16>) -> (tensor<3x64x32xbf16>, tensor<3x32xbf16>, tensor<3x32x2x8xbf16>, tensor<3x4x8x32xbf16>, tensor<3x32x4x8xbf16>, tensor<3x32x64xbf16>, tensor<3x32x2x8xbf16>, tensor<i32>, tensor<2x48x32xbf16>)
    %132 = "stablehlo.transpose"(%arg37) <{permutation = array<i64: 1, 0>}> : (tensor<96x32xbf16>) -> tensor<32x96xbf16>
    %133 = "stablehlo.dot_general"(%131#8, %132) <{dot_dimension_numbers = #stablehlo.dot<lhs_contracting_dimensions = [2], rhs_contracting_dimensions = [0]>, precision_config = [#stablehlo<precision DEFAULT>, #stablehlo<precision DEFAULT>]}> : (tensor<2x48x32xbf16>, tensor<32x96xbf16>) -> tensor<2x48x96xbf16>
    "func.return"(%133) : (tensor<2x48x96xbf16>) -> ()
  }) : () -> ()
  "func.func"() <{arg_attrs = [{}, {}], function_type = (tensor<3x64x32xbf16>, tensor<i32>) -> tensor<64x32xbf16>, res_attrs = [{}], sym_name = "dynamic_index_in_dim", sym_visibility = "private"}> ({
  ^bb0(%arg28: tensor<3x64x32xbf16>, %arg29: tensor<i32>):
    %117 = "stablehlo.constant"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %118 = "stablehlo.constant"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %119 = "stablehlo.dynamic_slice"(%arg28, %arg29, %117, %118) <{slice_sizes = array<i64: 1, 64, 32>}> : (tensor<3x64x32xbf16>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<1x64x32xbf16>
    %120 = "stablehlo.reshape"(%119) : (tensor<1x64x32xbf16>) -> tensor<64x32xbf16>
    "func.return"(%120) : (tensor<64x32xbf16>) -> ()
  }) : () -> ()
  "func.func"() <{arg_attrs = [{}, {}], function_type = (tensor<3x32xbf16>, tensor<i32>) -> tensor<32xbf16>, res_attrs = [{}], sym_name = "dynamic_index_in_dim_0", sym_visibility = "private"}> ({
  ^bb0(%arg26: tensor<3x32xbf16>, %arg27: tensor<i32>):
    %114 = "stablehlo.constant"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %115 = "stablehlo.dynamic_slice"(%arg26, %arg27, %114) <{slice_sizes = array<i64: 1, 32>}> : (tensor<3x32xbf16>, tensor<i32>, tensor<i32>) -> tensor<1x32xbf16>
    %116 = "stablehlo.reshape"(%115) : (tensor<1x32xbf16>) -> tensor<32xbf16>
    "func.return"(%116) : (tensor<32xbf16>) -> ()
  }) : () -> ()
  "func.func"() <{arg_attrs = [{}, {}], function_type = (tensor<3x32x2x8xbf16>, tensor<i32>) -> tensor<32x2x8xbf16>, res_attrs = [{}], sym_name = "dynamic_index_in_dim_1", sym_visibility = "private"}> ({
  ^bb0(%arg24: tensor<3x32x2x8xbf16>, %arg25: tensor<i32>):
    %109 = "stablehlo.constant"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %110 = "stablehlo.constant"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %111 = "stablehlo.constant"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %112 = "stablehlo.dynamic_slice"(%arg24, %arg25, %109, %110, %111) <{slice_sizes = array<i64: 1, 32, 2, 8>}> : (tensor<3x32x2x8xbf16>, tensor<i32>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<1x32x2x8xbf16>
    %113 = "stablehlo.reshape"(%112) : (tensor<1x32x2x8xbf16>) -> tensor<32x2x8xbf16>
    "func.return"(%113) : (tensor<32x2x8xbf16>) -> ()
  }) : () -> ()
  "func.func"() <{arg_attrs = [{}, {}], function_type = (tensor<3x4x8x32xbf16>, tensor<i32>) -> tensor<4x8x32xbf16>, res_attrs = [{}], sym_name = "dynamic_index_in_dim_2", sym_visibility = "private"}> ({
  ^bb0(%arg22: tensor<3x4x8x32xbf16>, %arg23: tensor<i32>):
    %104 = "stablehlo.constant"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %105 = "stablehlo.constant"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %106 = "stablehlo.constant"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %107 = "stablehlo.dynamic_slice"(%arg22, %arg23, %104, %105, %106) <{slice_sizes = array<i64: 1, 4, 8, 32>}> : (tensor<3x4x8x32xbf16>, tensor<i32>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<1x4x8x32xbf16>
    %108 = "stablehlo.reshape"(%107) : (tensor<1x4x8x32xbf16>) -> tensor<4x8x32xbf16>
    "func.return"(%108) : (tensor<4x8x32xbf16>) -> ()
  }) : () -> ()
  "func.func"() <{arg_attrs = [{}, {}], function_type = (tensor<3x32x4x8xbf16>, tensor<i32>) -> tensor<32x4x8xbf16>, res_attrs = [{}], sym_name = "dynamic_index_in_dim_3", sym_visibility = "private"}> ({
  ^bb0(%arg20: tensor<3x32x4x8xbf16>, %arg21: tensor<i32>):
    %99 = "stablehlo.constant"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %100 = "stablehlo.constant"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %101 = "stablehlo.constant"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %102 = "stablehlo.dynamic_slice"(%arg20, %arg21, %99, %100, %101) <{slice_sizes = array<i64: 1, 32, 4, 8>}> : (tensor<3x32x4x8xbf16>, tensor<i32>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<1x32x4x8xbf16>
    %103 = "stablehlo.reshape"(%102) : (tensor<1x32x4x8xbf16>) -> tensor<32x4x8xbf16>
    "func.return"(%103) : (tensor<32x4x8xbf16>) -> ()
  }) : () -> ()
  "func.func"() <{arg_attrs = [{}, {}], function_type = (tensor<3x32x64xbf16>, tensor<i32>) -> tensor<32x64xbf16>, res_attrs = [{}], sym_name = "dynamic_index_in_dim_4", sym_visibility = "private"}> ({
  ^bb0(%arg18: tensor<3x32x64xbf16>, %arg19: tensor<i32>):
    %95 = "stablehlo.constant"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %96 = "stablehlo.constant"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %97 = "stablehlo.dynamic_slice"(%arg18, %arg19, %95, %96) <{slice_sizes = array<i64: 1, 32, 64>}> : (tensor<3x32x64xbf16>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<1x32x64xbf16>
    %98 = "stablehlo.reshape"(%97) : (tensor<1x32x64xbf16>) -> tensor<32x64xbf16>
    "func.return"(%98) : (tensor<32x64xbf16>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<2x48x32xbf16>, tensor<64x32xbf16>, tensor<32xbf16>, tensor<32x2x8xbf16>, tensor<4x8x32xbf16>, tensor<32x4x8xbf16>, tensor<32x64xbf16>, tensor<32x2x8xbf16>) -> tensor<2x48x32xbf16>, res_attrs = [{}], sym_name = "closed_call", sym_visibility = "private"}> ({
  ^bb0(%arg4: tensor<2x48x32xbf16>, %arg5: tensor<64x32xbf16>, %arg6: tensor<32xbf16>, %arg7: tensor<32x2x8xbf16>, %arg8: tensor<4x8x32xbf16>, %arg9: tensor<32x4x8xbf16>, %arg10: tensor<32x64xbf16>, %arg11: tensor<32x2x8xbf16>):
    %14 = "stablehlo.convert"(%arg4) : (tensor<2x48x32xbf16>) -> tensor<2x48x32xf32>
    %15 = "chlo.square"(%14) : (tensor<2x48x32xf32>) -> tensor<2x48x32xf32>
    %16 = "stablehlo.constant"() <{value = dense<0.000000e+00> : tensor<f32>}> : () -> tensor<f32>
    %17 = "stablehlo.reduce"(%15, %16) <{dimensions = array<i64: 2>}> ({
    ^bb0(%arg16: tensor<f32>, %arg17: tensor<f32>):
      %94 = "stablehlo.add"(%arg16, %arg17) : (tensor<f32>, tensor<f32>) -> tensor<f32>
      "stablehlo.return"(%94) : (tensor<f32>) -> ()
    }) : (tensor<2x48x32xf32>, tensor<f32>) -> tensor<2x48xf32>
    %18 = "stablehlo.broadcast_in_dim"(%17) <{broadcast_dimensions = array<i64: 0, 1>}> : (tensor<2x48xf32>) -> tensor<2x48x1xf32>
    %19 = "stablehlo.constant"() <{value = dense<3.200000e+01> : tensor<f32>}> : () -> tensor<f32>
    %20 = "stablehlo.broadcast_in_dim"(%19) <{broadcast_dimensions = array<i64>}> : (tensor<f32>) -> tensor<2x48x1xf32>
    %21 = "stablehlo.divide"(%18, %20) : (tensor<2x48x1xf32>, tensor<2x48x1xf32>) -> tensor<2x48x1xf32>
    %22 = "stablehlo.constant"() <{value = dense<9.99999997E-7> : tensor<f32>}> : () -> tensor<f32>
    %23 = "stablehlo.broadcast_in_dim"(%22) <{broadcast_dimensions = array<i64>}> : (tensor<f32>) -> tensor<2x48x1xf32>
    %24 = "stablehlo.add"(%21, %23) : (tensor<2x48x1xf32>, tensor<2x48x1xf32>) -> tensor<2x48x1xf32>
    %25 = "stablehlo.rsqrt"(%24) : (tensor<2x48x1xf32>) -> tensor<2x48x1xf32>
    %26 = "stablehlo.convert"(%arg4) : (tensor<2x48x32xbf16>) -> tensor<2x48x32xf32>
    %27 = "stablehlo.broadcast_in_dim"(%25) <{broadcast_dimensions = array<i64: 0, 1, 2>}> : (tensor<2x48x1xf32>) -> tensor<2x48x32xf32>
    %28 = "stablehlo.multiply"(%26, %27) : (tensor<2x48x32xf32>, tensor<2x48x32xf32>) -> tensor<2x48x32xf32>
    %29 = "stablehlo.convert"(%28) : (tensor<2x48x32xf32>) -> tensor<2x48x32xbf16>
    %30 = "stablehlo.broadcast_in_dim"(%arg6) <{broadcast_dimensions = array<i64: 2>}> : (tensor<32xbf16>) -> tensor<1x1x32xbf16>
    %31 = "stablehlo.broadcast_in_dim"(%30) <{broadcast_dimensions = array<i64: 0, 1, 2>}> : (tensor<1x1x32xbf16>) -> tensor<2x48x32xbf16>
    %32 = "stablehlo.multiply"(%29, %31) : (tensor<2x48x32xbf16>, tensor<2x48x32xbf16>) -> tensor<2x48x32xbf16>
    %33 = "stablehlo.dot_general"(%32, %arg9) <{dot_dimension_numbers = #stablehlo.dot<lhs_contracting_dimensions = [2], rhs_contracting_dimensions = [0]>, precision_config = [#stablehlo<precision DEFAULT>, #stablehlo<precision DEFAULT>]}> : (tensor<2x48x32xbf16>, tensor<32x4x8xbf16>) -> tensor<2x48x4x8xbf16>
    %34 = "stablehlo.dot_general"(%32, %arg7) <{dot_dimension_numbers = #stablehlo.dot<lhs_contracting_dimensions = [2], rhs_contracting_dimensions = [0]>, precision_config = [#stablehlo<precision DEFAULT>, #stablehlo<precision DEFAULT>]}> : (tensor<2x48x32xbf16>, tensor<32x2x8xbf16>) -> tensor<2x48x2x8xbf16>
    %35 = "stablehlo.dot_general"(%32, %arg11) <{dot_dimension_numbers = #stablehlo.dot<lhs_contracting_dimensions = [2], rhs_contracting_dimensions = [0]>, precision_config = [#stablehlo<precision DEFAULT>, #stablehlo<precision DEFAULT>]}> : (tensor<2x48x32xbf16>, tensor<32x2x8xbf16>) -> tensor<2x48x2x8xbf16>
    %36 = "stablehlo.reshape"(%33) : (tensor<2x48x4x8xbf16>) -> tensor<2x48x2x2x8xbf16>
    %37 = "stablehlo.dot_general"(%36, %34) <{algorithm = #stablehlo.dot_algorithm<lhs_precision_type = bf16, rhs_precision_type = bf16, accumulation_type = f32, lhs_component_count = 1, rhs_component_count = 1, num_primitive_operations = 1, allow_imprecise_accumulation = false>, dot_dimension_numbers = #stablehlo.dot<lhs_batching_dimensions = [0, 2], rhs_batching_dimensions = [0, 2], lhs_contracting_dimensions = [4], rhs_contracting_dimensions = [3]>, precision_config = [#stablehlo<precision DEFAULT>, #stablehlo<precision DEFAULT>]}> : (tensor<2x48x2x2x8xbf16>, tensor<2x48x2x8xbf16>) -> tensor<2x2x48x2x48xf32>
    %38 = "stablehlo.constant"() <{value = dense<0.353553385> : tensor<f32>}> : () -> tensor<f32>
    %39 = "stablehlo.broadcast_in_dim"(%38) <{broadcast_dimensions = array<i64>}> : (tensor<f32>) -> tensor<2x2x48x2x48xf32>
    %40 = "stablehlo.multiply"(%37, %39) : (tensor<2x2x48x2x48xf32>, tensor<2x2x48x2x48xf32>) -> tensor<2x2x48x2x48xf32>
    %41 = "stablehlo.constant"() <{value = dense<true> : tensor<i1>}> : () -> tensor<i1>
    %42 = "stablehlo.broadcast_in_dim"(%41) <{broadcast_dimensions = array<i64>}> : (tensor<i1>) -> tensor<2x2x48x48xi1>
    %43 = "stablehlo.constant"() <{value = dense<true> : tensor<i1>}> : () -> tensor<i1>
    %44 = "stablehlo.broadcast_in_dim"(%43) <{broadcast_dimensions = array<i64>}> : (tensor<i1>) -> tensor<48x48xi1>
    %45 = "func.call"(%44) <{callee = @tril}> : (tensor<48x48xi1>) -> tensor<48x48xi1>
    %46 = "stablehlo.broadcast_in_dim"(%45) <{broadcast_dimensions = array<i64: 2, 3>}> : (tensor<48x48xi1>) -> tensor<1x1x48x48xi1>
    %47 = "stablehlo.broadcast_in_dim"(%46) <{broadcast_dimensions = array<i64: 0, 1, 2, 3>}> : (tensor<1x1x48x48xi1>) -> tensor<2x2x48x48xi1>
    %48 = "stablehlo.and"(%42, %47) : (tensor<2x2x48x48xi1>, tensor<2x2x48x48xi1>) -> tensor<2x2x48x48xi1>
    %49 = "stablehlo.constant"() <{value = dense<-2.38197633E+38> : tensor<f32>}> : () -> tensor<f32>
    %50 = "func.call"(%48, %40, %49) <{callee = @_where}> : (tensor<2x2x48x48xi1>, tensor<2x2x48x2x48xf32>, tensor<f32>) -> tensor<2x2x2x48x48xf32>
    %51 = "stablehlo.constant"() <{value = dense<0xFF800000> : tensor<f32>}> : () -> tensor<f32>
    %52 = "stablehlo.reduce"(%50, %51) <{dimensions = array<i64: 4>}> ({
    ^bb0(%arg14: tensor<f32>, %arg15: tensor<f32>):
      %93 = "stablehlo.maximum"(%arg14, %arg15) : (tensor<f32>, tensor<f32>) -> tensor<f32>
      "stablehlo.return"(%93) : (tensor<f32>) -> ()
    }) : (tensor<2x2x2x48x48xf32>, tensor<f32>) -> tensor<2x2x2x48xf32>
    %53 = "stablehlo.constant"() <{value = dense<0xFF800000> : tensor<f32>}> : () -> tensor<f32>
    %54 = "stablehlo.broadcast_in_dim"(%53) <{broadcast_dimensions = array<i64>}> : (tensor<f32>) -> tensor<2x2x2x48xf32>
    %55 = "stablehlo.maximum"(%54, %52) : (tensor<2x2x2x48xf32>, tensor<2x2x2x48xf32>) -> tensor<2x2x2x48xf32>
    %56 = "stablehlo.broadcast_in_dim"(%55) <{broadcast_dimensions = array<i64: 0, 1, 2, 3>}> : (tensor<2x2x2x48xf32>) -> tensor<2x2x2x48x1xf32>
    %57 = "stablehlo.broadcast_in_dim"(%56) <{broadcast_dimensions = array<i64: 0, 1, 2, 3, 4>}> : (tensor<2x2x2x48x1xf32>) -> tensor<2x2x2x48x48xf32>
    %58 = "stablehlo.subtract"(%50, %57) : (tensor<2x2x2x48x48xf32>, tensor<2x2x2x48x48xf32>) -> tensor<2x2x2x48x48xf32>
    %59 = "stablehlo.exponential"(%58) : (tensor<2x2x2x48x48xf32>) -> tensor<2x2x2x48x48xf32>
    %60 = "stablehlo.constant"() <{value = dense<0.000000e+00> : tensor<f32>}> : () -> tensor<f32>
    %61 = "stablehlo.reduce"(%59, %60) <{dimensions = array<i64: 4>}> ({
    ^bb0(%arg12: tensor<f32>, %arg13: tensor<f32>):
      %92 = "stablehlo.add"(%arg12, %arg13) : (tensor<f32>, tensor<f32>) -> tensor<f32>
      "stablehlo.return"(%92) : (tensor<f32>) -> ()
    }) : (tensor<2x2x2x48x48xf32>, tensor<f32>) -> tensor<2x2x2x48xf32>
    %62 = "stablehlo.broadcast_in_dim"(%61) <{broadcast_dimensions = array<i64: 0, 1, 2, 3>}> : (tensor<2x2x2x48xf32>) -> tensor<2x2x2x48x1xf32>
    %63 = "stablehlo.broadcast_in_dim"(%62) <{broadcast_dimensions = array<i64: 0, 1, 2, 3, 4>}> : (tensor<2x2x2x48x1xf32>) -> tensor<2x2x2x48x48xf32>
    %64 = "stablehlo.divide"(%59, %63) : (tensor<2x2x2x48x48xf32>, tensor<2x2x2x48x48xf32>) -> tensor<2x2x2x48x48xf32>
    %65 = "stablehlo.convert"(%64) : (tensor<2x2x2x48x48xf32>) -> tensor<2x2x2x48x48xbf16>
    %66 = "stablehlo.dot_general"(%35, %65) <{dot_dimension_numbers = #stablehlo.dot<lhs_batching_dimensions = [0, 2], rhs_batching_dimensions = [1, 2], lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [4]>, precision_config = [#stablehlo<precision DEFAULT>, #stablehlo<precision DEFAULT>]}> : (tensor<2x48x2x8xbf16>, tensor<2x2x2x48x48xbf16>) -> tensor<2x2x8x2x48xbf16>
    %67 = "stablehlo.transpose"(%66) <{permutation = array<i64: 3, 0, 4, 1, 2>}> : (tensor<2x2x8x2x48xbf16>) -> tensor<2x2x48x2x8xbf16>
    %68 = "stablehlo.transpose"(%67) <{permutation = array<i64: 1, 2, 3, 0, 4>}> : (tensor<2x2x48x2x8xbf16>) -> tensor<2x48x2x2x8xbf16>
    %69 = "stablehlo.reshape"(%68) : (tensor<2x48x2x2x8xbf16>) -> tensor<2x48x4x8xbf16>
    %70 = "stablehlo.dot_general"(%69, %arg8) <{dot_dimension_numbers = #stablehlo.dot<lhs_contracting_dimensions = [3, 2], rhs_contracting_dimensions = [1, 0]>, precision_config = [#stablehlo<precision DEFAULT>, #stablehlo<precision DEFAULT>]}> : (tensor<2x48x4x8xbf16>, tensor<4x8x32xbf16>) -> tensor<2x48x32xbf16>
    %71 = "stablehlo.add"(%arg4, %70) : (tensor<2x48x32xbf16>, tensor<2x48x32xbf16>) -> tensor<2x48x32xbf16>
    %72 = "stablehlo.dot_general"(%71, %arg10) <{dot_dimension_numbers = #stablehlo.dot<lhs_contracting_dimensions = [2], rhs_contracting_dimensions = [0]>, precision_config = [#stablehlo<precision DEFAULT>, #stablehlo<precision DEFAULT>]}> : (tensor<2x48x32xbf16>, tensor<32x64xbf16>) -> tensor<2x48x64xbf16>
    %73 = "stablehlo.multiply"(%72, %72) : (tensor<2x48x64xbf16>, tensor<2x48x64xbf16>) -> tensor<2x48x64xbf16>
    %74 = "stablehlo.multiply"(%73, %72) : (tensor<2x48x64xbf16>, tensor<2x48x64xbf16>) -> tensor<2x48x64xbf16>
    %75 = "stablehlo.constant"() <{value = dense<4.467770e-02> : tensor<bf16>}> : () -> tensor<bf16>
    %76 = "stablehlo.broadcast_in_dim"(%75) <{broadcast_dimensions = array<i64>}> : (tensor<bf16>) -> tensor<2x48x64xbf16>
    %77 = "stablehlo.multiply"(%76, %74) : (tensor<2x48x64xbf16>, tensor<2x48x64xbf16>) -> tensor<2x48x64xbf16>
    %78 = "stablehlo.add"(%72, %77) : (tensor<2x48x64xbf16>, tensor<2x48x64xbf16>) -> tensor<2x48x64xbf16>
    %79 = "stablehlo.constant"() <{value = dense<7.968750e-01> : tensor<bf16>}> : () -> tensor<bf16>
    %80 = "stablehlo.broadcast_in_dim"(%79) <{broadcast_dimensions = array<i64>}> : (tensor<bf16>) -> tensor<2x48x64xbf16>
    %81 = "stablehlo.multiply"(%80, %78) : (tensor<2x48x64xbf16>, tensor<2x48x64xbf16>) -> tensor<2x48x64xbf16>
    %82 = "stablehlo.tanh"(%81) : (tensor<2x48x64xbf16>) -> tensor<2x48x64xbf16>
    %83 = "stablehlo.constant"() <{value = dense<1.000000e+00> : tensor<bf16>}> : () -> tensor<bf16>
    %84 = "stablehlo.broadcast_in_dim"(%83) <{broadcast_dimensions = array<i64>}> : (tensor<bf16>) -> tensor<2x48x64xbf16>
    %85 = "stablehlo.add"(%84, %82) : (tensor<2x48x64xbf16>, tensor<2x48x64xbf16>) -> tensor<2x48x64xbf16>
    %86 = "stablehlo.constant"() <{value = dense<5.000000e-01> : tensor<bf16>}> : () -> tensor<bf16>
    %87 = "stablehlo.broadcast_in_dim"(%86) <{broadcast_dimensions = array<i64>}> : (tensor<bf16>) -> tensor<2x48x64xbf16>
    %88 = "stablehlo.multiply"(%87, %85) : (tensor<2x48x64xbf16>, tensor<2x48x64xbf16>) -> tensor<2x48x64xbf16>
    %89 = "stablehlo.multiply"(%72, %88) : (tensor<2x48x64xbf16>, tensor<2x48x64xbf16>) -> tensor<2x48x64xbf16>
    %90 = "stablehlo.dot_general"(%89, %arg5) <{dot_dimension_numbers = #stablehlo.dot<lhs_contracting_dimensions = [2], rhs_contracting_dimensions = [0]>, precision_config = [#stablehlo<precision DEFAULT>, #stablehlo<precision DEFAULT>]}> : (tensor<2x48x64xbf16>, tensor<64x32xbf16>) -> tensor<2x48x32xbf16>
    %91 = "stablehlo.add"(%71, %90) : (tensor<2x48x32xbf16>, tensor<2x48x32xbf16>) -> tensor<2x48x32xbf16>
    "func.return"(%91) : (tensor<2x48x32xbf16>) -> ()
  }) : () -> ()
  "func.func"() <{arg_attrs = [{}], function_type = (tensor<48x48xi1>) -> tensor<48x48xi1>, res_attrs = [{}], sym_name = "tril", sym_visibility = "private"}> ({
  ^bb0(%arg3: tensor<48x48xi1>):
    %5 = "stablehlo.iota"() <{iota_dimension = 0 : i64}> : () -> tensor<48x48xi32>
    %6 = "stablehlo.constant"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %7 = "stablehlo.broadcast_in_dim"(%6) <{broadcast_dimensions = array<i64>}> : (tensor<i32>) -> tensor<48x48xi32>
    %8 = "stablehlo.add"(%5, %7) : (tensor<48x48xi32>, tensor<48x48xi32>) -> tensor<48x48xi32>
    %9 = "stablehlo.iota"() <{iota_dimension = 1 : i64}> : () -> tensor<48x48xi32>
    %10 = "stablehlo.compare"(%8, %9) <{compare_type = #stablehlo<comparison_type SIGNED>, comparison_direction = #stablehlo<comparison_direction GE>}> : (tensor<48x48xi32>, tensor<48x48xi32>) -> tensor<48x48xi1>
    %11 = "stablehlo.constant"() <{value = dense<false> : tensor<i1>}> : () -> tensor<i1>
    %12 = "stablehlo.broadcast_in_dim"(%11) <{broadcast_dimensions = array<i64>}> : (tensor<i1>) -> tensor<48x48xi1>
    %13 = "stablehlo.select"(%10, %arg3, %12) : (tensor<48x48xi1>, tensor<48x48xi1>, tensor<48x48xi1>) -> tensor<48x48xi1>
    "func.return"(%13) : (tensor<48x48xi1>) -> ()
  }) : () -> ()
  "func.func"() <{arg_attrs = [{}, {}, {}], function_type = (tensor<2x2x48x48xi1>, tensor<2x2x48x2x48xf32>, tensor<f32>) -> tensor<2x2x2x48x48xf32>, res_attrs = [{}], sym_name = "_where", sym_visibility = "private"}> ({
  ^bb0(%arg0: tensor<2x2x48x48xi1>, %arg1: tensor<2x2x48x2x48xf32>, %arg2: tensor<f32>):
    %0 = "stablehlo.broadcast_in_dim"(%arg2) <{broadcast_dimensions = array<i64>}> : (tensor<f32>) -> tensor<2x2x48x48xf32>
    %1 = "stablehlo.broadcast_in_dim"(%arg0) <{broadcast_dimensions = array<i64: 1, 2, 3, 4>}> : (tensor<2x2x48x48xi1>) -> tensor<2x2x2x48x48xi1>
    %2 = "stablehlo.broadcast_in_dim"(%0) <{broadcast_dimensions = array<i64: 1, 2, 3, 4>}> : (tensor<2x2x48x48xf32>) -> tensor<2x2x2x48x48xf32>
    %3 = "stablehlo.transpose"(%arg1) <{permutation = array<i64: 3, 0, 1, 2, 4>}> : (tensor<2x2x48x2x48xf32>) -> tensor<2x2x2x48x48xf32>
    %4 = "stablehlo.select"(%1, %3, %2) : (tensor<2x2x2x48x48xi1>, tensor<2x2x2x48x48xf32>, tensor<2x2x2x48x48xf32>) -> tensor<2x2x2x48x48xf32>
    "func.return"(%4) : (tensor<2x2x2x48x48xf32>) -> ()
  }) : () -> ()
}) {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} : () -> ()
