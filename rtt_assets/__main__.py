from rtt_assets.cli import main

main()
