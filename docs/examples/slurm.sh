#!/usr/bin/env bash
# sbatch slurm.sh PHOTOS -o OUT --model my-project
#SBATCH --ntasks=8 --cpus-per-task=4 --mem-per-cpu=2G --time=8:00:00
set -euo pipefail

# Whoever can reach a scheduler can run code as you, so this one takes only a key made for the job.
keys=$(mktemp -d "$PWD/.dask-keys.XXXXXX")
trap 'kill $(jobs -p); rm -r "$keys"' EXIT
openssl req -x509 -newkey rsa:2048 -nodes -days 30 -subj /CN=dask \
    -keyout "$keys/key" -out "$keys/cert" 2>/dev/null
tls=DASK_DISTRIBUTED__COMM__TLS
export DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION=True "${tls}__CA_FILE=$keys/cert"
for role in SCHEDULER WORKER CLIENT; do
    export "${tls}__${role}__CERT=$keys/cert" "${tls}__${role}__KEY=$keys/key"
done

address=tls://$SLURMD_NODENAME:${DASK_PORT:-8786}
private=(--no-dashboard --dashboard-address 127.0.0.1:0)
dask scheduler --host "$address" "${private[@]}" &
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" \
    dask worker "$address" --nthreads "$SLURM_CPUS_PER_TASK" --memory-limit 0 "${private[@]}" &

phenolens measure "$@" --scheduler "$address"
