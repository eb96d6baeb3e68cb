"""What an operator needs: keys, monitoring, export and checks."""
