# make admission-policy   brings the chart's table of annotations up to date with the parser's

.PHONY: admission-policy

admission-policy: $(OBJ)/tools/annotation-table
	$< >deploy/chart/annotations.yaml
