"""Collectives against their textbook costs."""

import random

import pytest

from chipsandbox.core import SandboxError, load_chip, load_workload, simulate

GIB = 2**30
RATE, NIC_RATE, HOP = 400e9, 50e9, 1e-6


def cluster(**link):
    values = {"bandwidth": RATE, "latency": HOP, "topology": "switch", "domain": 8, "switch_reduces": False}
    values = {f"nvlink.{name}": value for name, value in (values | link).items()}
    fixed = {"nic.bandwidth": NIC_RATE, "calibration.link_efficiency": 1, "calibration.launch": 0}
    return load_chip("h100").with_values(values | fixed)


def run(chip, op, chips, size, **params):
    return simulate(chip, load_workload("collective", op=op, chips=chips, bytes=size, **params))


@pytest.mark.parametrize(("op", "phases"), [("all_gather", 1), ("reduce_scatter", 1), ("all_reduce", 2)])
def test_a_large_ring_sends_all_but_its_own_share_in_each_phase(op, phases):
    result = run(cluster(domain=64), op, 64, 16 * GIB, algorithm="ring")
    sent_bytes = phases * 16 * GIB * 63 / 64
    assert result.parts["nvlink"].read_bytes == pytest.approx(sent_bytes)
    assert sent_bytes / RATE < result.time_s < 1.03 * sent_bytes / RATE


def test_a_small_ring_pays_a_hop_for_each_chip_and_a_tree_one_for_each_doubling():
    chip = cluster(domain=2).without("nvlink").with_values({"nic.latency": "10 us"})

    def added_hops(algorithm):
        few, many = (run(chip, "all_reduce", chips, 64, algorithm=algorithm).time_s for chips in (8, 64))
        return (many - few) / 10e-6

    assert added_hops("ring") == pytest.approx(2 * (64 - 8), rel=0.01)
    assert added_hops("tree") == pytest.approx(2 * (6 - 3), rel=0.01)
    assert run(chip, "all_reduce", 64, 64).system.traffic[0].algorithms == ("tree",)
    assert run(chip, "all_reduce", 8, 16 * GIB).system.traffic[0].algorithms == ("ring",)


def test_a_switch_that_sums_speeds_large_all_reduces_only():
    plain, summing = cluster(), cluster(switch_reduces=True)
    gains = [
        run(plain, "all_reduce", 8, size).time_s / run(summing, "all_reduce", 8, size).time_s
        for size in (1024, 8 * GIB)
    ]
    assert gains[0] == 1 and 1.2 < gains[1] < 1.3  # measured: 1.23 and 1.29
    with pytest.raises(SandboxError, match=r"in-switch.*they can by ring"):
        run(plain, "all_reduce", 8, GIB, algorithm="in-switch")


def test_one_shot_takes_one_hop_and_sends_the_buffer_to_every_peer():
    result = run(cluster(latency="50 us"), "all_reduce", 8, 16, algorithm="best")
    assert result.parts["nvlink"].read_bytes == 7 * 16
    assert result.time_s == pytest.approx(50e-6, rel=0.02)


def test_a_pair_in_a_mesh_has_only_its_one_wire():
    pair = run(cluster(topology="mesh"), "all_reduce", 2, 8 * GIB)
    assert pair.time_s == pytest.approx(8 * GIB / (RATE / 7), rel=0.05)


def test_a_torus_uses_every_wire_only_when_its_axes_close():
    torus = cluster(topology="torus2d", domain=256)
    assert run(torus, "all_gather", 256, 16 * GIB).time_s == pytest.approx(16 * GIB / RATE, rel=0.03)
    assert run(torus, "all_gather", 64, 16 * GIB).time_s == pytest.approx(2 * 16 * GIB / RATE, rel=0.03)
    # All-to-all is bound by the middle of an axis of 16, with a quarter of the rate on each wire.
    assert run(torus, "all_to_all", 256, 16 * GIB).time_s == pytest.approx(
        16 * GIB * 16 / (8 * RATE / 4), rel=0.03
    )


def test_across_nodes_a_ring_uses_every_port_and_an_all_to_all_one():
    chip = cluster(bandwidth="2 TB/s")
    gather, scatter = (run(chip, op, 32, 16 * GIB) for op in ("all_gather", "all_to_all"))
    assert gather.time_s == pytest.approx(16 * GIB * 31 / 32 / (8 * NIC_RATE), rel=0.08)
    assert scatter.parts["nic"].read_bytes == pytest.approx(16 * GIB * 24 / 32)
    assert 1 < scatter.time_s / (16 * GIB * 24 / 32 / NIC_RATE) < 1.15


def test_on_a_slow_network_two_levels_send_less_across_it():
    result = run(cluster().with_values({"nic.bandwidth": "1 GB/s"}), "all_reduce", 16, GIB)
    assert result.system.traffic[0].algorithms == ("two-level",)
    assert result.parts["nic"].read_bytes == pytest.approx(2 * GIB / 8 / 2)


def test_more_chips_than_the_domain_need_a_network():
    with pytest.raises(SandboxError, match="spans 16 chips, and nvlink joins at most 8"):
        run(cluster().without("nic"), "all_reduce", 16, GIB)


def test_faster_wires_are_never_slower():
    pick = random.Random(0)
    for _ in range(40):
        topology = pick.choice(["switch", "mesh", "ring", "torus2d", "torus3d"])
        chip = cluster(
            topology=topology, domain=pick.choice([2, 6, 16, 64]), switch_reduces=pick.random() < 0.5
        )
        op = pick.choice(["all_reduce", "all_gather", "reduce_scatter", "all_to_all"])
        case = (op, pick.choice([2, 3, 8, 27, 1000]), 2 ** pick.randint(1, 32))
        better = pick.choice(
            [{"nvlink.bandwidth": 2 * RATE}, {"nic.bandwidth": 2 * NIC_RATE}, {"nvlink.latency": HOP / 2}]
        )
        assert 0 < run(chip.with_values(better), *case).time_s <= run(chip, *case).time_s * (1 + 1e-9)


@pytest.mark.parametrize("op", ["all_reduce", "all_gather", "all_to_all"])
@pytest.mark.parametrize("chips", [4, 32])
def test_a_link_slower_than_the_network_is_left_unused(op, chips):
    slow = cluster(bandwidth=NIC_RATE / 20)
    result = run(slow, op, chips, GIB)
    assert result.parts["nvlink"].read_bytes == 0
    assert result.time_s == pytest.approx(run(slow.without("nvlink"), op, chips, GIB).time_s, rel=1e-3)


def test_a_mesh_of_no_stated_size_joins_only_the_chips_that_it_is_priced_for():
    unstated, stated = (cluster(topology="mesh", domain=domain) for domain in ("any", 64))
    one, other = (run(chip, "all_reduce", 1024, GIB) for chip in (unstated, stated))
    assert (one.time_s, one.cost_usd) == (other.time_s, other.cost_usd)
    assert one.parts["nic"].read_bytes > 0


def test_dlrms_chips_sum_the_gradients_of_its_dense_layers():
    # MLPerf's DCN-v2: 27 features of 128, three cross layers of rank 512, and two perceptrons, with biases.
    width = 27 * 128
    layers = [(13, 512), (512, 256), (256, 128)]
    layers += [(width, 1024), (1024, 1024), (1024, 512), (512, 256), (256, 1)]
    weights = sum((k + 1) * n for k, n in layers) + 3 * (2 * 512 + 1) * width
    result = simulate(cluster(), load_workload("dlrm", phase="train", chips=8))
    (summed,) = (traffic for traffic in result.system.traffic if traffic.degree == "data")
    assert summed.sent_bytes["nvlink"] == pytest.approx(2 * 7 / 8 * 2 * weights, rel=0.01)
    assert not any("left out" in warning for warning in result.warnings)


def test_a_second_tier_of_switches_adds_a_hop_each_way():
    chip = cluster(domain=72 * 72)
    one, two = (run(chip, "all_reduce", chips, 64, algorithm="direct").time_s for chips in (72, 72 * 72))
    assert two - one == pytest.approx(2 * HOP, rel=0.02)
