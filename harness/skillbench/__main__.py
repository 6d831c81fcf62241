from skillbench.cli import main

main()
