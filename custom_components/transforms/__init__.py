"""MONAI dictionary transforms. A stack is (frames, X, Y, Z); a training batch is (B, C, H, W)."""
