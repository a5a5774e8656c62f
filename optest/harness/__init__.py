"""One spec and one backend give one record. Both front ends, YAML and OpTest, run through here."""
