module k0s-stand-in

go 1.23
