"""Whether resident memory is flat."""

from statistics import median

MIB = 1 << 20
# With fewer rounds, malloc's arenas are still filling.
FEWEST_ROUNDS = 2000
ALLOWED_GROWTH = 16 * MIB


def early_and_late(samples):
    """The medians of the second and the last quarter. The first is the warm-up."""
    quarter = len(samples) // 4
    return median(samples[quarter : 2 * quarter]), median(samples[-quarter:])


def verdict(samples):
    """Whether memory passes, given its size after each round, and a line that says why."""
    if len(samples) < FEWEST_ROUNDS:
        return True, f"memory is not judged in under {FEWEST_ROUNDS} rounds"
    early, late = early_and_late(samples)
    is_flat = late - early <= ALLOWED_GROWTH
    figures = f"{early / MIB:.1f} MiB early, and {late / MIB:.1f} MiB late"
    return is_flat, f"memory {'is flat' if is_flat else 'grew'}: {figures}"
