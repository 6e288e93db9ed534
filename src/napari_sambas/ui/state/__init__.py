"""What the views and panels show: the scan, its editing session, the view's state and the brain analysis."""
