"""Mixed pipelines in one long-lived process, with random stops, saves and faults: `make soak`."""
