"""Small torch.export archives and StableHLO modules, built in memory."""

import io
import json
import zipfile


def tensor(name):
    return {"as_tensor": {"name": name}}


def aten(op, result, **arguments):
    """A text argument names a tensor."""
    given = [{"name": key, "arg": tensor(v) if isinstance(v, str) else v} for key, v in arguments.items()]
    return {
        "target": f"torch.ops.aten.{op}.default",
        "inputs": given,
        "outputs": [tensor(result)],
        "metadata": {},
    }


def torch_program(nodes, shapes, inputs, weights=()):
    """`shapes` has those of all tensors, which are bf16."""
    specs = [{"parameter": {"arg": {"name": name}, "parameter_name": name}} for name in weights]
    specs += [{"user_input": {"arg": tensor(name)}} for name in inputs]
    graph = {
        "inputs": [tensor(name) for name in (*weights, *inputs)],
        "outputs": nodes[-1]["outputs"],
        "nodes": nodes,
        "tensor_values": {
            name: {"dtype": 13, "sizes": [{"as_int": size} for size in shape]}
            for name, shape in shapes.items()
        },
    }
    return {
        "graph_module": {"graph": graph, "signature": {"input_specs": specs, "output_specs": []}},
        "range_constraints": {},
    }


def zipped(members, compression=zipfile.ZIP_STORED):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", compression) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return stream.getvalue()


def pt2(program, **options):
    text = program if isinstance(program, str | bytes) else json.dumps(program)
    return zipped({"archive/models/model.json": text}, **options)


def torch_layers(layers):
    """Two ops and one weight a layer."""
    nodes, shapes = [], {"x0": (8, 16)}
    for i in range(layers):
        nodes += [
            aten("linear", f"h{i}", input=f"x{i}", weight=f"w{i}"),
            aten("relu", f"x{i + 1}", self=f"h{i}"),
        ]
        shapes |= {f"w{i}": (16, 16), f"h{i}": (8, 16), f"x{i + 1}": (8, 16)}
    return torch_program(nodes, shapes, ["x0"], [f"w{i}" for i in range(layers)])


SQUARE = "tensor<16x16xbf16>"


def dot(result, a, b):
    types = f"({SQUARE}, {SQUARE}) -> {SQUARE}"
    return f"{result} = stablehlo.dot_general {a}, {b}, contracting_dims = [1] x [0] : {types}"


def function(name, lines, result):
    body = "\n  ".join([*lines, f"return {result} : {SQUARE}"])
    return f"func.func @{name}(%x0: {SQUARE}, %w: {SQUARE}) -> {SQUARE} {{\n  {body}\n}}\n"


def stablehlo_layers(layers):
    """Two ops a layer."""
    lines = []
    for i in range(layers):
        lines += [dot(f"%h{i}", f"%x{i}", "%w"), f"%x{i + 1} = stablehlo.tanh %h{i} : {SQUARE}"]
    return function("main", lines, f"%x{layers}")


def stablehlo_loop(start, comparison, bound, step):
    return function(
        "main",
        [
            *(
                f"%{n} = stablehlo.constant dense<{v}> : tensor<i64>"
                for n, v in (("a", start), ("b", bound), ("s", step))
            ),
            f"%r:2 = stablehlo.while(%i = %a, %h = %x0) : tensor<i64>, {SQUARE}",
            "cond {",
            f"%go = stablehlo.compare {comparison}, %i, %b : (tensor<i64>, tensor<i64>) -> tensor<i1>",
            "stablehlo.return %go : tensor<i1>",
            "} do {",
            dot("%y", "%h", "%w"),
            "%j = stablehlo.add %i, %s : tensor<i64>",
            f"stablehlo.return %j, %y : tensor<i64>, {SQUARE}",
            "}",
        ],
        "%r#1",
    )
