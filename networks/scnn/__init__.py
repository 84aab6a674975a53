"""The spiking convolutional network of Gupta and Bhattacharya."""
