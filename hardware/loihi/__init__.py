"""Intel's Loihi, through NengoLoihi."""
