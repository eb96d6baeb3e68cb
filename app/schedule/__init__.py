"""When to review. Pure functions of curves and policies: no database or clock."""
