"""A forest made for Boruta: columns binned once into bitsets, splits counted by popcount, no stored model."""
