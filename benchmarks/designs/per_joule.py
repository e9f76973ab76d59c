"""TPU v6e's work for a joule against v5e's, by cause, and HBM against 3D-stacked DRAM.

    python benchmarks/designs/per_joule.py

Google gives 67% for v6e over v5e, on workloads that it does not name.
"""

from chipsandbox.core import load_chip, load_workload, simulate
from chipsandbox.core.chip.costs import resolve
from chipsandbox.core.chip.technology import supply_volts

OLD, NEW = load_chip("tpu-v5e"), load_chip("tpu-v6e")
WORKLOADS = {
    "Llama-3 8B prefill": ("llama3-8b", {"phase": "prefill"}),
    "Llama-3 8B decode": ("llama3-8b", {"phase": "decode"}),
    "GEMM, 8192 cubed": ("gemm", {"m": 8192, "n": 8192, "k": 8192}),
    "DLRM": ("dlrm", {}),
}


def at_the_old_voltage(chip):
    """As if its pipelines were deep enough to reach its clock on v5e's supply."""
    factor = (supply_volts(OLD.clock, OLD.process) / supply_volts(chip.clock, chip.process)) ** 2
    return chip.with_values({"calibration.compute_energy": factor, "calibration.sram_energy": factor})


def main():
    print("Energy saved by each part, as a share of v5e's; then the gain in work for a joule")
    for title, (name, params) in WORKLOADS.items():
        work = load_workload(name, **params)
        old, new = simulate(OLD, work), simulate(NEW, work)
        saved = {
            "idle" if part == "other" else part: (
                getattr(old.parts.get(part), "energy_j", 0.0) - figures.energy_j
            ) / old.energy_j
            for part, figures in new.parts.items()
        }  # fmt: skip
        causes = ", ".join(f"{part} {share:+.0%}" for part, share in saved.items() if abs(share) >= 0.005)
        same_volts = simulate(at_the_old_voltage(NEW), work)
        print(
            f"{title}: {causes}; gain {old.energy_j / new.energy_j - 1:+.0%}, "
            f"at v5e's voltage {old.energy_j / same_volts.energy_j - 1:+.0%}, "
            f"by power limit {old.time_s * OLD.power_limit / new.time_s / NEW.power_limit - 1:+.0%}"
        )

    hbm = load_chip("h100")
    stacked = hbm.with_values(
        {
            "hbm.technology": "3d-stacked",
            "hbm.capacity": "28 GiB",
            "hbm.bandwidth": "8 TB/s",
            "hbm.latency": "auto",
        }
    )
    stacked = stacked.with_values({"power_limit": int(0.5 * resolve(stacked).area_mm2)})
    print(f"\nH100 with 28 GiB of 3D DRAM at 8 TB/s, held to {stacked.power_limit:.0f} W by its heat")
    for title in list(WORKLOADS)[:2]:
        work = load_workload(WORKLOADS[title][0], **WORKLOADS[title][1])
        old, new = simulate(hbm, work), simulate(stacked, work)
        print(
            f"{title}: {old.time_s / new.time_s:.2f} times the speed, "
            f"{new.energy_j / old.energy_j:.2f} of the energy, "
            f"${new.cost_usd:,.0f} against ${old.cost_usd:,.0f}, buildable: {new.buildable}"
        )


if __name__ == "__main__":
    main()
