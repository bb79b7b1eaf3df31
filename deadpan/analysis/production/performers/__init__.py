"""Models that predict a performer's tempo and loudness: at the next beat, and at score markings."""
