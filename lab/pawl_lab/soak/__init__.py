"""Long runs of mixed traffic through random faults, with a verdict. See docs/soak.md."""
