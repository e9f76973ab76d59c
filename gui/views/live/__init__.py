"""The Live view: utilization, memory traffic and power on one time axis."""
