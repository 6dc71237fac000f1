# The receiver on SQLite. Put its settings in .env beside this file (see docs/receiver.md), then:
#   docker compose up --detach
services:
  receiver:
    build: .
    command: ["serve", "--bind", "0.0.0.0:8000"]
    env_file: .env
    ports:
      - "127.0.0.1:8000:8000" # for a reverse proxy on this machine, which adds HTTPS
    volumes:
      - data:/data
      # For a GitHub App, with CADRE_AUDIT_GITHUB_APP_KEY_FILE=/run/app.pem in .env:
      # - ./app.pem:/run/app.pem:ro
    restart: unless-stopped
    stop_grace_period: 35s
    read_only: true
    tmpfs: [/tmp]
    security_opt: ["no-new-privileges:true"]
    cap_drop: [ALL]
    # Held only until the App's key is read and root is dropped.
    cap_add: [DAC_OVERRIDE, SETGID, SETUID]

volumes:
  data:
