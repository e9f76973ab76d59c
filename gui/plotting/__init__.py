"""What the views draw with: charts, bars and tables."""
