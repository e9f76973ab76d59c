"""What the graphs of every framework share: one form of program, and one lowering of it to ops."""
