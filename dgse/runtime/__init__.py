"""What a saved model needs in order to predict. Importing it loads NumPy alone."""
