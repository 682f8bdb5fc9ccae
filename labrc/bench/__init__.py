"""What a protocol runs on: capabilities, clocks, rigs, samples and the guard between them."""
