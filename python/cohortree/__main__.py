from cohortree.cli import main

main()
