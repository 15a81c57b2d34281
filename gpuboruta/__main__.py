from gpuboruta.cli import main

main()
