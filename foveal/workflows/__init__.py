"""What each command does, as a public function of the same name."""
